from base64 import b64encode

from tests.fixtures.loopback import Answer
from tests.processes import environment, run_command
from tests.providers.ical.samples import calendar, event


def test_add_feed_names_the_options_for_a_login_and_for_holidays(tmp_path, serve):
    def locked(request):
        if request.headers.get("Authorization") != f"Basic {b64encode(b'pat:a long secret').decode()}":
            return Answer(401, headers={"WWW-Authenticate": "Basic"})
        return Answer(200, calendar(event("DTSTART;VALUE=DATE:20270301")).encode())

    def run(*arguments):
        return run_command(env, *arguments, stdin="a long secret\n")

    env = environment(data_dir=tmp_path / "new", private_hosts="127.0.0.1")
    assert run("user", "add", "ada@example.org", "--password-stdin").returncode == 0
    add = ("account", "add-feed", "--user", "ada@example.org", "--url", serve(locked), "--name", "Holidays")
    refused = run(*add)
    assert (refused.returncode, "--username" in refused.stderr) == (1, True)
    add += ("--username", "pat", "--password-stdin")
    guessed = run(*add)
    assert (guessed.returncode, "--never-blocks" in guessed.stderr) == (0, True)
    confirmed = run(*add, "--never-blocks")
    assert guessed.stdout.splitlines()[0] == confirmed.stdout.splitlines()[0]
    listed = run("calendar", "list", "--user", "ada@example.org", "--json").stdout
    assert (listed.count('"never_blocks"'), '"never_blocks":true' in listed) == (1, True)
