"""The choices that users name. Nothing heavy is imported here, so `--help` stays quick."""

from enum import IntEnum, StrEnum


class Part(IntEnum):
    """What a point lies on: the `part` dimension of a labelled scan."""

    OTHER = 0
    GROUND = 1
    LEAF = 2
    FRUIT = 3
    TRUNK = 4
    POLE = 5
    BRANCH = 6
    POT = 7
    PERSON = 8
    SIGN = 9


class System(StrEnum):
    TALL_SPINDLE = "tall-spindle"
    CENTRAL_LEADER = "central-leader"
    FRUITING_WALL = "fruiting-wall"
    OPEN_VASE = "open-vase"
    UFO = "ufo"


class Sensor(StrEnum):
    LASER = "laser"
    PHOTOGRAMMETRY = "photogrammetry"
    DEPTH_CAMERA = "depth-camera"
    STEREO_CAMERA = "stereo-camera"
    PHONE = "phone"
    MOBILE_LIDAR = "mobile-lidar"


class FruitColour(StrEnum):
    RED = "red"
    GREEN = "green"
    YELLOW = "yellow"


class Flag(StrEnum):
    """A reason to doubt a tree's figures."""

    NO_TRUNK = "no_trunk"
    NO_GROUND = "no_ground"
    TOO_SPARSE = "too_sparse"
    DORMANT = "dormant"
    IN_BLOOM = "in_bloom"
    FRUITLETS = "fruitlets"
    NO_FRUIT_SEEN = "no_fruit_seen"
    GLIMPSED = "glimpsed"
    PARTLY_SEEN = "partly_seen"
    NOT_FOUND = "not_found"
    OFF_GRID = "off_grid"
    SPARSE_MAP = "sparse_map"


class Spot(StrEnum):
    """What a sparse map shows besides trees."""

    GAP = "gap"
    PERSON = "person"
    SIGN = "sign"
    OBJECT = "object"


OUT_OF_SEASON = (Flag.DORMANT, Flag.IN_BLOOM, Flag.FRUITLETS, Flag.NO_FRUIT_SEEN)
WHY_UNCOUNTED = {
    Flag.TOO_SPARSE: "the points are too far apart to show fruit. Scan closer or more slowly, to a point every 10 mm",
    Flag.DORMANT: "there are no leaves. Scan again in summer, once the fruit is 50 mm wide",
    Flag.IN_BLOOM: "there is blossom, and no fruit yet. Scan again once the fruit is 50 mm wide",
    Flag.FRUITLETS: "the fruit is too small to find reliably. Scan again once it is 50 mm wide",
    Flag.NO_FRUIT_SEEN: "no fruit shows clearly. If there are fruitlets, scan again once they are 50 mm wide",
    Flag.GLIMPSED: "it was only glimpsed, from afar or behind other trees. Scan its own row, from both sides",
}


class Stage(StrEnum):
    DORMANT = "dormant"
    BLOOM = "bloom"
    FRUIT = "fruit"


class Standing(StrEnum):
    """What a survey can say of a tree."""

    COUNTED = "counted"
    UNSCANNED = "unscanned"
    MISSING = "missing"


class Units(StrEnum):
    M = "m"
    CM = "cm"
    MM = "mm"
    FT = "ft"
    IN = "in"


METRES = {Units.M: 1.0, Units.CM: 0.01, Units.MM: 0.001, Units.FT: 0.3048, Units.IN: 0.0254}
Scale = str  # one of the `Units`; or the metres in one of the file's units, as a number; or UNSCALED
UNSCALED = "unscaled"  # The user says that the scan has no true scale, and has yet to give one.


class Up(StrEnum):
    Z = "z"
    MINUS_Z = "-z"
    Y = "y"
    MINUS_Y = "-y"
    X = "x"
    MINUS_X = "-x"


class Export(StrEnum):
    TREES = "trees"
    FRUIT = "fruit"
    SURVEYS = "surveys"
    HAND_COUNTS = "hand-counts"
    THINNING = "thinning"
    FORECAST = "forecast"
    ZONES = "zones"
    CANOPY = "canopy"
    SPRAY_ZONES = "spray-zones"
    GAPS = "gaps"
    OBSTACLES = "obstacles"
    REPORT = "report"
    LIMBS = "limbs"
    CUTS = "cuts"
    PHOTO_CUTS = "photo-cuts"
    AUDITS = "audits"
    SCORES = "scores"
    READINGS = "readings"
    CHANGES = "changes"


class Preset(StrEnum):
    FAST = "fast"
    PAPER = "paper"


class ScanNetwork(StrEnum):
    HAENET = "haenet"
    DFSNET = "dfsnet"


class Sampling(StrEnum):
    FARTHEST = "farthest"
    RANDOM = "random"


CANOPY = ["width_m", "canopy_volume_m3", "leaf_wall_area_m2"]


class Reduction(StrEnum):
    """A way to give a cube fewer bands."""

    BANDS = "bands"
    PCA = "pca"
    PLS = "pls"


PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif")
CUBE_SUFFIXES = (".img", ".raw", ".dat", ".bil", ".bip", ".bsq", ".bin", "")  # of the data beside a header
DEFAULT_BLOCK = "My orchard"
SCAN_FORMATS = "LAS, LAZ, E57, PLY, PCD, PTS, XYZ or CSV"
SCAN_SUFFIXES = (".las", ".laz", ".e57", ".ply", ".pcd", ".pts", ".xyz", ".xyzn", ".xyzrgb")
TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".asc")  # Only its content tells whether such a file is a scan.
OUTLINE_SUFFIXES = (".geojson", ".json", ".kml", ".kmz", ".shp", ".zip")
