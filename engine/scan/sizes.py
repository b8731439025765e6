"""How many points are worked on at once. The machine has no say in these, and so none in the counts."""

TILE_POINTS = 1_600_000  # for the network
PARCEL_TILES = 10  # of a spool, whose trees and fruit are found together
HELD_POINTS = 32_000_000  # A larger scan is spooled.
