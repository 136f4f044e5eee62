"""Who may send requests."""

import shutil
import subprocess
from base64 import b64encode

import pytest

import shoal
from tests.server.wire import send


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 201),
        ({"Host": "localhost:9200"}, 201),
        ({"Host": "[::1]:9200"}, 201),
        ({"Host": "search.test"}, 201),
        ({"Content_Type": "Application/JSON; charset=UTF-8"}, 201),
        ({"Host": "page.test:9200"}, 403),
        ({"Host": "127.0.0.1.page.test"}, 403),
        ({"Origin": "https://page.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Content_Type": "text/plain"}, 406),
        ({"Content_Type": "application/x-www-form-urlencoded"}, 406),
        ({"Content_Type": None}, 406),
    ],
)
def test_a_web_page_cannot_write(serve, headers, status):
    url = serve(allowed_hosts=["search.test"])
    assert send(url, "PUT", "/a/_doc/1", {}, **headers).status == status
    assert (send(url, "HEAD", "/a").status == 200) == (status == 201)


@pytest.mark.parametrize(
    ("authorization", "status"),
    [
        ("ApiKey id:secret", 200),
        (f"ApiKey {b64encode(b'id:secret').decode()}", 200),
        (f"basic {b64encode('ann:pä:ss'.encode()).decode()}", 200),
        (f"Basic {b64encode(b'ann:other').decode()}", 401),
        (f"Basic {b64encode(b'id:secret').decode()}", 401),
        ("ApiKey ", 401),
        (None, 401),
    ],
)
def test_credentials(serve, authorization, status):
    url = serve(api_keys=["id:secret"], users=["ann:pä:ss"])
    answer = send(url, "GET", "/metrics", Authorization=authorization)
    assert answer.status == status
    assert ("WWW-Authenticate" in answer.headers) == (status == 401)


def test_connect_sends_credentials(serve):
    url = serve(api_keys=["key"], users=["ann:p@ss"])
    for target, options in [
        (url, {"api_key": "key"}),
        (url, {"basic_auth": ("ann", "p@ss")}),
        (url.replace("//", "//ann:p%40ss@"), {}),
    ]:
        with shoal.connect(target, **options) as db:
            assert db.health()["status"] == "green"
    with pytest.raises(shoal.Error, match="needs credentials") as refused:
        shoal.connect(url)
    assert refused.value.status == 401


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "--no-auth"),
        ({"api_keys": [""]}, "cannot be empty"),
        ({"users": ["ann"]}, "NAME:PASSWORD"),
        ({"users": ["ann:"]}, "NAME:PASSWORD"),
        ({"key": "key.pem"}, "--tls-cert"),
        ({"certificate": __file__}, "cannot use"),
    ],
)
def test_unsafe_options_are_refused_before_listening(serve, options, message):
    with pytest.raises(shoal.BadRequest, match=message):
        serve(**options)


@pytest.mark.skipif(not shutil.which("openssl"), reason="makes its certificate with openssl")
def test_tls(serve, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    url = serve(certificate=certificate, key=key)
    with pytest.raises(shoal.Unavailable, match="certificate"):
        shoal.connect(url)
    with pytest.raises(shoal.Unavailable):
        shoal.connect(url.replace("https", "http"))
    with shoal.connect(url, ca_certs=certificate) as db:
        db["a"].put({"text": "sand " * 100_000}, id="1")
        assert len(db["a"].get("1").source["text"]) == 500_000


@pytest.mark.parametrize("name", ["..", "%2e%2e", "..%2Foutside", "a%2Fb", "a%5Cb"])
def test_a_name_is_never_a_path(serve, tmp_path, name):
    assert send(serve(), "PUT", f"/{name}/_doc/1", {}).status == 400
    assert [path.name for path in tmp_path.iterdir()] == ["served"]


@pytest.mark.parametrize("name", ["backup", "close", "__init__"])
def test_a_caller_reaches_only_the_forwarded_methods(shoal_server, name):
    assert send(shoal_server, "POST", f"/_shoal/call/{name}?protocol=2", b"\x90").status == 400
    assert send(shoal_server, "GET", "/").status == 200
