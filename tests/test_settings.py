import pytest
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from gainwood.settings import Settings


@pytest.mark.parametrize(
    "location",
    [
        "me:p%40ss,word@one:5433,two:5434/db",
        "me@one,two/db?sslmode=require",
        "one:5433,[::1]/db?target_session_attrs=any",
        "me@%2Frun%2FPostgres,two:1/db",
        "me@/db?host=one,two",
        "me@/db?host=one,two&port=5433",
        "me@/db?host=one,two&port=5433,5434",
    ],
)
def test_a_list_of_hosts_means_what_it_means_to_libpq(location):
    def with_each_port(parameters):
        ports = parameters.get("port", "")
        return parameters | {"port": ports if "," in ports else f"{ports},{ports}"}

    engine = sa.create_engine(Settings(database_url=f"postgresql://{location}").database)
    ours = engine.dialect.create_connect_args(engine.url)[1]
    del ours["context"]

    libpqs = conninfo_to_dict(f"postgresql://{location}")
    assert with_each_port(ours) == {"target_session_attrs": "read-write"} | with_each_port(libpqs)
