from judge3d.core.signatures import Signature


def test_a_signature_keeps_its_fields_whatever_text_they_hold():
    signature = Signature.of({"mine": 1, "scorer": {"model": "a|b:c", "fingerprint": "x,dtype=y"}})
    assert Signature.from_json(signature.to_json()) == signature
    assert signature.part("scorer") == {"model": "a|b:c", "fingerprint": "x,dtype=y"}
    assert str(signature) == "mine:1|scorer:model=a|b:c,fingerprint=x,dtype=y"
