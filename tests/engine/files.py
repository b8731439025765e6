"""Small scan files."""

import laspy
import numpy as np
from pyproj import CRS

CORNERS = np.array([[0.0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]])


def write_ply(path, xyz, kind="double", **extra):
    columns = dict(zip("xyz", xyz.T, strict=True)) | extra
    header = ["ply", "format ascii 1.0", f"element vertex {len(xyz)}", *(f"property {kind} {n}" for n in columns)]
    np.savetxt(
        path, np.column_stack(list(columns.values())), "%.6f", header="\n".join([*header, "end_header"]), comments=""
    )
    return path


def write_las(path, xyz, epsg=None, scale=0.001):
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.scales, header.offsets = [scale, scale, 0.001], xyz[0]
    if epsg:
        header.add_crs(CRS(epsg))
    cloud = laspy.LasData(header)
    cloud.xyz = xyz
    cloud.write(path)
    return path
