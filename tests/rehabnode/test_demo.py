from tests.support.broker import free_port
from tests.support.cli import cli, cli_json, refusal


def test_the_demo_scores_a_control_and_a_patient():
    results = cli_json("demo")["results"]
    assert all(result["synthetic"] and result["origin"] == "emulated" for result in results)
    scores = [result["score"]["p_normal"] for result in results]
    assert min(scores[::2]) > 0.5 > max(scores[1::2])


def test_the_demo_publishes_on_a_given_broker(broker):
    heard = broker.subscribe("rehabnode/v1/+/result")
    printed = cli("demo", "--broker", broker.url).stdout
    results = heard.so_far("result")
    assert printed.count("SYNTHETIC") == len(results) >= 2
    assert all(f"{result['score']['p_normal']:.3f}" in printed for result in results)


def test_an_absent_broker_is_named():
    assert "no broker at" in refusal("demo", "--broker", f"mqtt://127.0.0.1:{free_port()}")
