"""Equations 4 to 10 of the Trim-SegTransformer paper, written once for NumPy, which runs them, and torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from scipy.special import softmax

from engine.arrays import Floats
from engine.trim.scheme.history import SCORES, SERIES, STEPS
from engine.trim.scheme.inputs import COMPARISONS, FEATURES, Inputs
from engine.trim.scheme.text import VOCABULARY, WORDS

WIDTH, HEADS, LAYERS, TALLIES = 48, 3, 3, 4
DECODER = [f"decoder.{layer}" for layer in range(LAYERS)]
ENCODERS = ["text", "sensors", "fusion"]
ATTENTIONS = [*ENCODERS, *DECODER, f"{DECODER[0]}.cross"]
LINEAR = {
    **{f"{name}.{x}": (WIDTH, WIDTH) for name in ATTENTIONS for x in ("query", "key", "value", "mix")},
    **{f"{name}.in": (WIDTH, 2 * WIDTH) for name in (*ENCODERS, *DECODER)},
    **{f"{name}.out": (2 * WIDTH, WIDTH) for name in (*ENCODERS, *DECODER, "limb")},
    **{f"{name}.going": (WIDTH, TALLIES) for name in DECODER},
    **{f"{name}.room": (6 * TALLIES, WIDTH) for name in DECODER},
    **dict.fromkeys(("number", "rules", "series"), (WIDTH, WIDTH)),
    **dict.fromkeys(("word_query", "rule_query", "breaks", "cut"), (WIDTH, 1)),
    "reading": (2, WIDTH),
    "scores": (2 * SCORES, WIDTH),
    "joined": (3 * WIDTH, WIDTH),
    "limb.in": (FEATURES, 2 * WIDTH),
    "meaning": (WIDTH, COMPARISONS * 2 * WIDTH),
}
SHAPES = {
    **{f"{name}.weight": shape for name, shape in LINEAR.items()},
    **{f"{name}.bias": shape[1:] for name, shape in LINEAR.items()},
    **{f"{name}.paths": (HEADS, 3) for name in DECODER},
    **{"word": (VOCABULARY, WIDTH), "place": (WORDS, WIDTH), "step": (STEPS, WIDTH)},
    **dict.fromkeys(("sensor", "sensor_query"), (len(SERIES), 1, WIDTH)),
}

Weights = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Network:
    xp: ModuleType  # numpy or torch
    weights: Mapping[str, Any]

    def __call__(self, given: Inputs) -> tuple[Any, Any, Any]:
        """For each limb: the log-odds that it is cut, those that it breaks a rule, and its (WIDTH,) state."""
        wordings = self.encode_wordings(given)
        fused = self.fuse(self.encode_rules(wordings, given), self.encode_series(given), self.encode_scores(given))
        limbs = self.embed_limbs(wordings, given)
        breaks = self.linear("breaks", _norm(limbs))
        states = self.decode(limbs, fused, given)
        return self.linear("cut", states)[..., 0], breaks[..., 0], states

    def encode_wordings(self, given: Inputs) -> Any:
        """Equation 4, over the words of each sentence."""
        words = self.weights["word"][given.words] + self.weights["place"]
        words = _norm(self.encode("text", words, given.word_mask[:, None, None]))
        return self.pool(words, self.linear("word_query", words) + given.word_mask[..., None])

    def encode_rules(self, wordings: Any, given: Inputs) -> Any:
        """Equation 4 again, over the sentences with their numbers."""
        rules = wordings[given.sentence] + self.linear("number", wordings)[given.sentence] * given.number[..., None]
        return self.linear("rules", self.pool(rules, self.linear("rule_query", rules) + given.sentence_mask[..., None]))

    def encode_series(self, given: Inputs) -> Any:
        """Equation 5. It pools the sensors and keeps the steps, which the fusion needs."""
        readings = self.linear("reading", given.series) + self.weights["sensor"] + self.weights["step"]
        readings = _norm(self.encode("sensors", readings, 0))
        fit = (readings * self.weights["sensor_query"]).sum(-1, keepdims=True)
        return self.linear("series", self.pool(readings, fit))

    def encode_scores(self, given: Inputs) -> Any:
        """Equation 6."""
        return self.linear("scores", given.scores).clip(min=0)

    def fuse(self, rules: Any, series: Any, scores: Any) -> Any:
        """Equations 7 to 9."""
        rules, scores = (self.xp.broadcast_to(x[:, None], series.shape) for x in (rules, scores))
        return _norm(self.encode("fusion", self.linear("joined", self.xp.concatenate([rules, series, scores], -1)), 0))

    def embed_limbs(self, wordings: Any, given: Inputs) -> Any:
        """Each number has been held against the limb's measures in its unit. Its words say what each result means."""
        meaning = self.linear("meaning", wordings)[given.sentence].reshape(len(given.sentence), -1, 2 * WIDTH)
        hidden = self.linear("limb.in", given.features) + 0.1 * given.compared @ meaning
        return self.linear("limb.out", hidden.clip(min=0))

    def decode(self, x: Any, fused: Any, given: Inputs) -> Any:
        """Equation 10, with the Path Attention of equations 2 and 3 between limbs."""
        cases, kinds, limbs, _ = given.paths.shape
        x = x + self.attend(f"{DECODER[0]}.cross", _norm(x), fused, 0)
        for name in DECODER:
            paths = self.weights[f"{name}.paths"] @ given.paths.reshape(cases, kinds, -1)
            x = x + self.room_left(name, _norm(x), given)
            x = self.encode(name, x, paths.reshape(cases, HEADS, limbs, limbs) + given.limb_mask[:, None, None])
        return _norm(x)

    def room_left(self, name: str, x: Any, given: Inputs) -> Any:
        """Attention takes means, but the cap is on a sum: the wood of the limbs that would go first."""
        going = (1 + self.xp.tanh(self.linear(f"{name}.going", x))) / 2
        sums = given.ahead @ going[:, None]
        sums = self.xp.concatenate([sums[:, 0], sums[:, 1], sums[:, 0] + sums[:, 1]], -1)
        left = given.room[..., None] - sums
        return self.linear(f"{name}.room", self.xp.tanh(self.xp.concatenate([left, 10 * left], -1)))

    def encode(self, name: str, x: Any, bias: Any) -> Any:
        normed = _norm(x)
        x = x + self.attend(name, normed, normed, bias)
        return x + self.linear(f"{name}.out", self.linear(f"{name}.in", _norm(x)).clip(min=0))

    def attend(self, name: str, x: Any, to: Any, bias: Any) -> Any:
        query, key, value = (
            self.linear(f"{name}.{part}", of).reshape(*of.shape[:-1], HEADS, -1).swapaxes(-2, -3)
            for part, of in (("query", x), ("key", to), ("value", to))
        )
        shares = self.softmax(query * (WIDTH / HEADS) ** -0.5 @ key.swapaxes(-1, -2) + bias, -1)
        return self.linear(f"{name}.mix", (shares @ value).swapaxes(-2, -3).reshape(x.shape))

    def pool(self, x: Any, fit: Any) -> Any:
        return (self.softmax(fit, 1) * x).sum(1)

    def softmax(self, x: Any, axis: int) -> Any:
        return getattr(self.xp, "softmax", softmax)(x, axis)

    def linear(self, name: str, x: Any) -> Any:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]


def _norm(x: Any) -> Any:
    return x * ((x * x).mean(-1, keepdims=True) + 1e-5) ** -0.5
