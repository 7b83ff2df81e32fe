import msgspec

from handrail.system.text import decode, encode, file_text, printable, readable, storable


def test_no_byte_is_lost_and_the_spelt_out_text_can_be_stored():
    data = bytes(range(256)) + "é€".encode()
    assert encode(decode(data)) == data
    assert storable(decode(data)) == readable(data)
    assert printable(decode(b"caf\xe9")) == readable(b"caf\xe9") == r"caf\xe9"
    assert msgspec.json.encode(storable("\ud800é")) == r'"\\ud800é"'.encode()


def test_a_saved_file_reads_like_a_clean_one():
    assert file_text(b"\xef\xbb\xbfa\r\nb\r\n") == "a\nb\n"
