from rldeck.server.app import bare_app


def test_every_operation_says_what_it_does():
    operations = [each for path in bare_app().openapi()["paths"].values() for each in path.values()]
    assert len(operations) > 50
    assert [each["operationId"] for each in operations if not each.get("description")] == []
