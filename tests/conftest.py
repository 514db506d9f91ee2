import os
import shutil
from contextlib import closing, suppress

import pytest
from broker import local_broker, missing_program
from hypothesis import settings

pytest.register_assert_rewrite("support", "desk", "live", "trial", "recomputation")

from desk import Desk, fill  # noqa: E402
from live import Live  # noqa: E402
from servers import running_postgres, running_s3  # noqa: E402
from support import Site, require  # noqa: E402

# A test's broker lives too briefly to repay the JVM's optimizing compiler.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def site(request, tmp_path):
    """With `on_both_ledgers`, a test runs on SQLite and a folder, and on PostgreSQL and S3."""
    is_shared = getattr(request, "param", None) == "shared"
    return Site(tmp_path / "site", request.getfixturevalue("shared")() if is_shared else None)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def shared(postgres):
    """Makes the settings for an empty shared state."""
    with running_s3() as bucket:
        yield lambda: {"ledger": postgres.new_database()} | bucket.new_archive()


@pytest.fixture
def other_site(tmp_path):
    return Site(tmp_path / "other")


@pytest.fixture
def desk(site):
    fill(site)
    with Desk(site) as running:
        yield running


@pytest.fixture
def live(site, kafka):
    with closing(Live(site, kafka)) as running:
        yield running


@pytest.fixture(scope="session")
def kafka():
    """The address of a real broker: a named one, one in Docker, or one run with Java."""
    if named := os.environ.get("STREAMAUDIT_TEST_KAFKA"):
        yield named
    elif docker_answers():
        from testcontainers.community.kafka import KafkaContainer

        with KafkaContainer().with_kraft() as container:
            yield container.get_bootstrap_server()
    else:
        require(not missing_program(), f"Docker, or {missing_program()} for a Kafka broker")
        with local_broker() as broker:
            yield broker.address


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("STREAMAUDIT_TEST_CHROMIUM") or shutil.which("chromium")
    require(program, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """Any script error or breach of the content security policy fails the test."""
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.on("pageerror", problems.append)
        page.on("console", lambda m: "Security Policy" in m.text and problems.append(m.text))
        yield page
    assert not problems


def docker_answers():
    import docker

    with suppress(docker.errors.DockerException, OSError):
        return docker.from_env(timeout=3).ping()
    return False
