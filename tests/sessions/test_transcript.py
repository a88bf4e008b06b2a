from hypothesis import given
from hypothesis import strategies as st

from chelate.sessions.transcript import Transcript, settle


@given(st.lists(st.text("ab\r\n", min_size=1, max_size=30)))
def test_however_text_arrives_its_ends_are_kept_and_the_file_has_it_all(tmp_path_factory, parts):
    transcript = Transcript(40, tmp_path_factory.mktemp("spill") / "all.txt")
    for part in parts:
        transcript.write(part)
    transcript.flush()
    whole = "".join(parts)
    if transcript.truncated:
        assert transcript.path.read_bytes().decode() == whole
        assert settle(whole).endswith(transcript.text[-3:].rpartition("\n")[2])
    else:
        assert transcript.text == settle(whole)
