import openpyxl
import pytest


@pytest.fixture
def saved(tmp_path):
    """Text, or a dict of sheets, as a file. Gives the path and the name that the readers take."""

    def save(content, name="file.csv", encoding="utf-8"):
        if isinstance(content, dict):
            workbook = openpyxl.Workbook()
            for title, rows in content.items():
                sheet = workbook.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            workbook.save(tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name, name

    return save
