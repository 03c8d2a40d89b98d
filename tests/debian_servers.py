"""Cyrus (which Fastmail runs) and SOGo from Debian's packages, each in a folder of its own and on loopback.

Their users can invite each other by `email`. Invitations arrive in `user.default_calendar`, and mail goes to
the SMTP server at `smtp_port`.
"""

import imaplib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.dav_servers import PASSWORD, DavCalendar, DavUser, wait_for_server
from tests.support import free_port, missing

DOMAIN = "example.org"


def _program(name, folder="/usr/sbin"):
    return shutil.which(name, path=folder) or missing(name)


def _as_owner_of(folder):
    return {"user": folder.owner(), "group": folder.group()} if os.geteuid() == 0 else {}


@contextmanager
def _scratch_folder(account, *subfolders):
    """Neither server runs as root, so root hands the folder to the account that the package made."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "log").touch()
        for each in subfolders:
            Path(name, each).mkdir()
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", f"{account}:", name], check=True)
        yield Path(name)


@contextmanager
def _daemon(command, folder, port, **environment):
    """Runs in a process group of its own, so that its workers end with it."""
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), "USER": folder.owner(), **environment},
            stdout=log,
            stderr=log,
            start_new_session=True,
            **_as_owner_of(folder),
        )
    try:
        wait_for_server(process, port, folder / "log")
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Cyrus:
    home = "/dav/calendars/user/{}/"

    def __init__(self, url, folder, http, imap_port):
        self.url, self.folder, self.http, self._imap_port = url, folder, http, imap_port
        self._numbers = itertools.count(1)
        self._add_login("admin", "localhost")

    def _add_login(self, name, realm):
        command = [_program("saslpasswd2"), "-p", "-c", "-f", self.folder / "sasldb", "-u", realm, name]
        subprocess.run(command, input=PASSWORD.encode(), check=True, **_as_owner_of(self.folder))

    def new_user(self):
        name = f"user{next(self._numbers)}"
        self._add_login(name, DOMAIN)
        user = DavUser(self, f"{name}@{DOMAIN}")
        with imaplib.IMAP4("127.0.0.1", self._imap_port) as imap:
            imap.login("admin", PASSWORD)
            imap.create(f"user/{user.username}")
        user.request("PROPFIND", user.home, headers={"Depth": "0"})
        user.default_calendar = DavCalendar(user, f"{user.home}Default/")
        return user


@contextmanager
def running_cyrus(smtp_port):
    programs, port, imap_port = "/usr/lib/cyrus/bin", free_port(), free_port()
    master, httpd = _program("master", programs), _program("httpd", programs)
    with _scratch_folder("cyrus", "db", "socket", "proc", "lock", "mail", "sieve") as folder:
        settings = {
            "configdirectory": folder,
            "defaultpartition": "default",
            "partition-default": folder / "mail",
            "sievedir": folder / "sieve",
            "cyrus_user": folder.owner(),
            "admins": "admin",
            "servername": "localhost",
            "httpmodules": "caldav",
            "allowplaintext": "yes",
            "virtdomains": "userid",
            "unixhierarchysep": "yes",
            "calendar_user_address_set": DOMAIN,
            "caldav_allowscheduling": "on",
            "sasl_pwcheck_method": "auxprop",
            "sasl_auxprop_plugin": "sasldb",
            "sasl_sasldb_path": folder / "sasldb",
            "sasl_mech_list": "PLAIN LOGIN",
            "smtp_backend": "host",
            "smtp_host": f"127.0.0.1:{smtp_port}",
        }
        config = folder / "imapd.conf"
        config.write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
        (folder / "cyrus.conf").write_text(
            f'START {{\n recover cmd="{programs}/ctl_cyrusdb -C {config} -r"\n}}\nSERVICES {{\n'
            f' imap cmd="{programs}/imapd -C {config}" listen="127.0.0.1:{imap_port}" proto="tcp4"\n'
            f' http cmd="{httpd} -C {config}" listen="127.0.0.1:{port}" proto="tcp4"\n}}\n'
        )
        command = [master, "-C", config, "-M", folder / "cyrus.conf", "-p", folder / "pid", "-D"]
        with (
            _daemon(command, folder, port, CYRUS_USER=folder.owner()),
            httpx.Client(trust_env=False, timeout=60) as http,
        ):
            yield Cyrus(f"http://127.0.0.1:{port}", folder, http, imap_port)


class Sogo:
    home = "/SOGo/dav/{}/Calendar/"

    def __init__(self, url, folder, http, database_url):
        self.url, self.folder, self.http, self._database_url = url, folder, http, database_url
        self._numbers = itertools.count(1)

    def new_user(self):
        user = DavUser(self, f"user{next(self._numbers)}", "/SOGo/dav/")
        with psycopg.connect(self._database_url) as db:
            row = (user.username, user.username, PASSWORD, user.username, user.email)
            db.execute("INSERT INTO users VALUES (%s, %s, %s, %s, %s)", row)
        user.request("PROPFIND", user.home, headers={"Depth": "1"})
        user.default_calendar = DavCalendar(user, f"{user.home}personal/")
        return user


@contextmanager
def running_sogo(database_url, smtp_port):
    """`database_url` names an empty PostgreSQL database."""
    sogod, memcached = _program("sogod"), _program("memcached", "/usr/bin")
    if not os.access("/etc/sogo/sogo.conf", os.R_OK):
        pytest.skip("SOGo starts only for root and the group sogo, who can read /etc/sogo/sogo.conf")
    port, cache_port, tables = free_port(), free_port(), database_url.replace("@", ":unused@")
    with psycopg.connect(database_url) as db:
        db.execute("CREATE TABLE users (c_uid text, c_name text, c_password text, c_cn text, mail text)")
    with _scratch_folder("sogo") as folder, socket.socket() as closed:
        # Debian's settings name this machine's mail servers. A port that never listens stands in for them.
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
        users = f'id = users; type = sql; viewURL = "{tables}/users"; userPasswordAlgorithm = none;'
        settings = {
            "SOGoProfileURL": f"{tables}/profiles",
            "OCSFolderInfoURL": f"{tables}/folders",
            "OCSSessionsFolderURL": f"{tables}/sessions",
            "OCSEMailAlarmsFolderURL": f"{tables}/alarms",
            "SOGoMemcachedHost": f"127.0.0.1:{cache_port}",
            "SOGoSMTPServer": f"smtp://127.0.0.1:{smtp_port}",
            "SOGoIMAPServer": f"imap://{nowhere}",
            "SOGoSieveServer": f"sieve://{nowhere}",
            "SOGoMailingMechanism": "smtp",
            "SOGoAppointmentSendEMailNotifications": "YES",
            "SOGoTimeZone": "UTC",
            "SOGoMailDomain": DOMAIN,
            "SOGoUserSources": f"({{ {users} canAuthenticate = YES; isAddressBook = YES; }})",
            "WOPort": f"127.0.0.1:{port}",
            "WONoDetach": "YES",
            "WOLogFile": f"{folder}/log",
            "WOPidFile": f"{folder}/pid",
            "WOWorkersCount": "2",
        }
        # Settings on the command line come before those in any file.
        command = [sogod, *(word for name, value in settings.items() for word in (f"-{name}", value))]
        with (
            _daemon([memcached, "-l", "127.0.0.1", "-p", str(cache_port), "-U", "0"], folder, cache_port),
            _daemon(command, folder, port),
            # SOGo drops idle connections.
            httpx.Client(trust_env=False, timeout=60, headers={"Connection": "close"}) as http,
        ):
            yield Sogo(f"http://127.0.0.1:{port}", folder, http, database_url)
