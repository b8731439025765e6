from benchmarks.kill_cases import STORED_FARM
from scheduler.access.acting import Role
from scheduler.backups.restoring import restore
from tests.access.test_every_page import every_part
from tests.pages.steps import give_previews


def test_every_page_and_tab_opens_on_a_full_farm(new_farm):
    restore(farm := new_farm("postgresql"), STORED_FARM)
    give_previews(farm)

    headings = {where: [each.value for each in app.title] for where, app in every_part(farm, Role.EDITOR)}

    assert [where for where, titles in headings.items() if not titles] == []
