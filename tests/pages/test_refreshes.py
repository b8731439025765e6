from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from dashboard.refreshes import Visit


def refresh(page):
    return BackMsg(rerun_script={"is_auto_rerun": True, "page_script_hash": page, "fragment_id": "progress"})


def test_a_refresh_of_the_map_is_dropped_from_the_click_on_a_tree_onwards():
    visit = Visit()
    visit.note_sent(ForwardMsg(navigation={"page_script_hash": "map"}))
    assert visit.lets_in(refresh("map"))

    assert visit.lets_in(BackMsg(rerun_script={"page_script_hash": "map", "fragment_id": "trees"}))
    visit.note_sent(ForwardMsg(script_finished=ForwardMsg.FINISHED_EARLY_FOR_RERUN))
    assert not visit.lets_in(refresh("map"))

    visit.note_sent(ForwardMsg(navigation={"page_script_hash": "tree"}))
    visit.note_sent(ForwardMsg(script_finished=ForwardMsg.FINISHED_SUCCESSFULLY))
    assert (visit.lets_in(refresh("map")), visit.lets_in(refresh("tree"))) == (False, True)
