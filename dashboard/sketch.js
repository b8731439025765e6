// A plan to tap points on. deck.gl in Streamlit reports only the marks that are tapped, never a bare place.
const TILE_PX = 256, DEEPEST_TILES = 19, TAP_PX = 5;

const project = ([lon, lat]) => [lon / 360 + 0.5, 0.5 - Math.asinh(Math.tan((lat * Math.PI) / 180)) / (2 * Math.PI)];
const unproject = ([x, y]) => [(x - 0.5) * 360, (Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) * 180) / Math.PI];

export default function ({ data, parentElement, setStateValue }) {
  const canvas = parentElement.querySelector("canvas"), pen = canvas.getContext("2d");
  const state = (canvas.state ??= { points: [], tiles: new Map() });
  const trees = data.trees.map(project);
  const toScreen = ([x, y]) => [(x - state.x) * state.scale + canvas.clientWidth / 2, (y - state.y) * state.scale + canvas.clientHeight / 2];
  const toWorld = (x, y) => [state.x + (x - canvas.clientWidth / 2) / state.scale, state.y + (y - canvas.clientHeight / 2) / state.scale];

  function fit() {
    const [west, south] = project(data.bounds[0]), [east, north] = project(data.bounds[1]);
    const scale = 0.9 * Math.min(canvas.clientWidth / (east - west), canvas.clientHeight / (south - north));
    Object.assign(state, { x: (west + east) / 2, y: (south + north) / 2, scale });
  }

  function drawTiles() {
    const z = Math.max(0, Math.min(DEEPEST_TILES, Math.round(Math.log2(state.scale / TILE_PX)))), n = 2 ** z;
    const [west, north] = toWorld(0, 0), [east, south] = toWorld(canvas.clientWidth, canvas.clientHeight);
    for (let x = Math.max(0, Math.floor(west * n)); x < Math.min(east, 1) * n; x++) {
      for (let y = Math.max(0, Math.floor(north * n)); y < Math.min(south, 1) * n; y++) {
        const src = data.tiles.replace("{z}", z).replace("{x}", x).replace("{y}", y);
        if (!state.tiles.has(src)) state.tiles.set(src, Object.assign(new Image(), { src, onload: () => state.draw() }));
        const tile = state.tiles.get(src);
        if (tile.naturalWidth) pen.drawImage(tile, ...toScreen([x / n, y / n]), state.scale / n + 1, state.scale / n + 1);
      }
    }
  }

  function line(places, colour, closed) {
    pen.beginPath();
    places.forEach((place) => pen.lineTo(...toScreen(project(place))));
    if (closed) pen.closePath();
    Object.assign(pen, { strokeStyle: colour, lineWidth: 2 }).stroke();
  }

  function dots(places, colour, radius, names = []) {
    const shown = places.map((place, at) => [...toScreen(place), names[at]])
      .filter(([x, y]) => x > 0 && y > 0 && x < canvas.clientWidth && y < canvas.clientHeight);
    const written = [];
    pen.fillStyle = colour;
    for (const [x, y, name] of shown) {
      if (shown.length > 3000) { pen.fillRect(x - 1, y - 1, 2, 2); continue; }
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
      if (name && written.every(([u, v]) => Math.abs(u - x) > 60 || Math.abs(v - y) > 26)) {
        written.push([x, y]);
        Object.assign(pen, { strokeStyle: "white", lineWidth: 3 }).strokeText(name, x, y - radius - 4);
        pen.fillText(name, x, y - radius - 4);
      }
    }
  }

  state.draw = () => {
    if (!canvas.clientWidth) return;
    if (!state.scale) fit();
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((px) => px * devicePixelRatio);
    Object.assign(pen, { font: "12px sans-serif", textAlign: "center" }).scale(devicePixelRatio, devicePixelRatio);
    if (data.tiles) drawTiles();
    data.outlines.forEach((ring) => line(ring, "#8a6d1d", true));
    dots(trees, "#2f6b3c", 5, data.names);
    dots(data.marks.map(project), "#ff00c8", 3);
    line(state.points, "#1560d4", true);
    dots(state.points.map(project), "#1560d4", 6, state.points.map((_, at) => data.labels[at]));
  };

  function setPoints(points) {
    state.points = points;
    setStateValue("points", points);
    state.draw();
  }

  function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const before = toWorld(x, y);
    state.scale = Math.max(TILE_PX, Math.min(state.scale * factor, 2 ** 34));
    const after = toWorld(x, y);
    Object.assign(state, { x: state.x + before[0] - after[0], y: state.y + before[1] - after[1] }).draw();
  }

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    state.grip = { px: [event.offsetX, event.offsetY], x: state.x, y: state.y };
  };
  canvas.onpointermove = (event) => {
    if (!state.grip) return;
    const [right, down] = [event.offsetX - state.grip.px[0], event.offsetY - state.grip.px[1]];
    state.grip.dragged ||= Math.hypot(right, down) > TAP_PX;
    if (state.grip.dragged) Object.assign(state, { x: state.grip.x - right / state.scale, y: state.grip.y - down / state.scale }).draw();
  };
  canvas.onpointerup = (event) => {
    if (state.grip && !state.grip.dragged && data.most) {
      setPoints([...state.points.slice(0, data.most - 1), unproject(toWorld(event.offsetX, event.offsetY))]);
    }
    state.grip = null;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX, event.offsetY);
  };
  const [closer, further, undo] = parentElement.querySelectorAll("button");
  closer.onclick = () => zoom(1.6);
  further.onclick = () => zoom(1 / 1.6);
  undo.onclick = () => setPoints(state.points.slice(0, -1));
  undo.hidden = !data.most;

  const watcher = new ResizeObserver(() => state.draw());
  watcher.observe(canvas);
  return () => watcher.disconnect();
}
