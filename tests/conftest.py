import os
from contextlib import closing, suppress

import pytest
from broker import local_broker, missing_program
from hypothesis import settings

pytest.register_assert_rewrite("support", "live", "trial", "recomputation")

from live import Live  # noqa: E402
from support import Site, require  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture
def other_site(tmp_path):
    return Site(tmp_path / "other")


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


def docker_answers():
    import docker

    with suppress(docker.errors.DockerException, OSError):
        return docker.from_env(timeout=3).ping()
    return False
