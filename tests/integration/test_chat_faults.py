from tests.support import servers
from tests.support.chat_faults import run_faults


async def test_nothing_acknowledged_is_lost_repeated_or_reordered_when_each_server_is_killed(tmp_path):
    with servers.Postgres() as postgres, servers.Redis() as redis, servers.RabbitMq() as rabbitmq:
        counts = await run_faults(tmp_path, postgres, redis, rabbitmq, customers=6, each=50)
    assert counts["acknowledged"] == 300
