"""--email, --report and --dry-run against a real SMTP server."""

import json
import os
import pathlib
import pwd
import shutil
import ssl
import subprocess

import pytest
from aiosmtpd.smtp import AuthResult

from harness import DATA, DAY, HOUR, NOW, SLUICE, run, sluice, write
from killing import killed_at_each_step
from mail_site import SECTION, arguments, configure, mail, text_of
from servers import certificate, free_port, program, serving

LOG = pathlib.Path("logs/low_gpu_efficiency/idle.csv")


@pytest.fixture(autouse=True)
def one_idle_user(history, smtp):
    history.add("busy", hours=200, gpu_pct=90)
    history.add("idle", hours=10)
    history.add("idle", hours=90, JobID="77_3")
    configure(smtp)


def test_the_message_and_its_log_row(smtp):
    configure(smtp, SECTION + "  email_subject: Geringe Auslastung – " + "ü" * 60)
    assert " 1 (0)" in mail().stdout
    [message] = smtp.messages
    assert (message["To"], message["From"], message["Reply-To"]) == (
        "idle@example.org", "Efficiency <from@example.org>", "help@example.org")
    assert message["Subject"] == "Geringe Auslastung – " + "ü" * 60
    assert message["Date"].datetime.timestamp() == NOW and message["Message-ID"].endswith("@example.org>")
    assert message.get_content_type() == "multipart/alternative"
    assert [line.rstrip() for line in text_of(message).splitlines()] == [
        "Hello idle, 5% 50% the 2nd most 7 lab gpu", ".", "    User Partition(s)  Jobs  GPU-Hours GPU-Rank Efficiency",
        "    idle     gpu        2      100       2/2        5%", "    $ jobstats 77_3"]
    assert "<pre>" in message.get_body("html").get_content()
    assert LOG.read_text() == ("User,Cluster,Alert-Partitions,Partition(s),GPU-Hours,GPU-Rank,Efficiency,Jobs,"
                               "Email-Sent\nidle,lab,gpu,gpu,100,2/2,5,2,03/10/2026 12:00:00\n")


@pytest.mark.parametrize("partitions", ["[gpu]", "['*']"])
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Tokyo"])
def test_a_user_is_mailed_once_a_window_with_slack_for_cron(history, smtp, zone, partitions):
    history.add("idle", ended=NOW + 5 * DAY)
    configure(smtp, SECTION.replace("[gpu]", partitions))
    counts = []
    for later in (0, 60, 7 * DAY - 3 * HOUR, 7 * DAY - HOUR):
        mail(later=later, env={"TZ": zone})
        counts.append(len(smtp.take()))
    assert counts == [1, 0, 0, 1]


def test_a_dry_run_prints_what_would_go_and_changes_nothing(smtp):
    configure(smtp, SECTION + SECTION.replace("-1", "-2"))
    before = sorted(os.listdir())
    assert mail("--dry-run").stdout.count("To: idle@example.org\nSubject: Jobs with Low GPU Efficiency\n\nHello") == 1
    done = mail("--dry-run", "--format", "json")
    assert json.loads(done.stdout) and "Hello idle" in done.stderr
    assert sorted(os.listdir()) == before and not smtp.messages


@pytest.mark.parametrize("options, recipients, is_logged", [
    ([], ["idle@home.example", "a@example.org", "b@example.org"], True),
    (["--no-emails-to-admins"], ["idle@home.example"], True),
    (["--no-emails-to-users"], ["a@example.org", "b@example.org"], False)])
def test_who_gets_a_copy(smtp, options, recipients, is_logged):
    configure(smtp, SECTION + "  admin_emails: [a@example.org]\n  user_emails_bcc: [b@example.org, a@example.org]",
              top="external-emails: {idle: idle@home.example}")
    mail(*options)
    assert (smtp.take(), LOG.exists()) == (recipients, is_logged)


def test_nobody_is_mailed_on_a_day_off(smtp):
    configure(smtp, top="workday-method: usa")
    assert "not a workday" in mail(later=4 * DAY).stderr
    assert not smtp.messages


def test_a_refused_message_is_not_logged_and_the_rest_still_go(history, smtp):
    history.add("other", hours=60)
    smtp.refused = {"idle@example.org"}
    assert "550 no such user" in mail(status=1).stderr
    assert smtp.take() == ["other@example.org"] and not LOG.exists()
    smtp.refused, smtp.on_data = set(), lambda server: "451 try later"
    mail(status=1)
    smtp.on_data = lambda server: None
    mail()
    assert smtp.take() == ["idle@example.org"]


def test_a_server_that_is_down_costs_one_try_and_loses_nothing(history, smtp):
    history.add("other", hours=60)
    write("config.yaml", pathlib.Path("config.yaml").read_text().replace(str(smtp.port), "1"))
    done = mail(status=1)
    assert "1 further message not tried" in done.stderr and "Low GPU Efficiencies" in done.stdout
    assert not LOG.parent.exists()


def test_a_line_lost_after_the_message_never_leads_to_a_second_one(smtp):
    smtp.on_data = lambda server: server.transport.abort()
    assert "may or may not have gone" in mail(status=1).stderr
    mail()
    assert smtp.take() == ["idle@example.org"]


def test_mail_that_cannot_be_logged_is_not_sent(smtp):
    write("logs/other", "")
    os.symlink("/proc/self", LOG.parent)
    assert "was not mailed" in mail(status=1).stderr and not smtp.messages


def test_overlapping_runs_mail_once(smtp):
    runs = [subprocess.Popen([SLUICE, *arguments("-q")], stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [each.wait(60) for each in runs] == [0] * 6
    assert smtp.take() == ["idle@example.org"]


@pytest.mark.slow
def test_a_run_killed_at_any_step_mails_nobody_twice(history, smtp):
    history.add("other", hours=60)
    configure(smtp, SECTION + "  admin_emails: [admin@example.org]")
    for step in killed_at_each_step([SLUICE, *arguments()], scratch=["logs"]):
        warnings = mail().stderr
        sent = [(message["To"], text_of(message)) for message in smtp.messages]
        assert len(sent) == len(set(sent)), step
        # Only a kill while the text itself is on its way may cost a user their mail.
        users = {to for to, _ in sent} - {"admin@example.org"}
        assert len(users) >= (2 if step[0] in ("flock", "connect") else 1), step
        assert [len(path.read_text().splitlines()) for path in LOG.parent.glob("*.csv")] == [2, 2], step
        assert len(sent) >= (3 if "counts as sent" in warnings else 4), step
        assert not os.listdir("logs/outbox"), step
        smtp.take()


def test_getent_greets_by_first_name_where_there_is_one(history, smtp):
    accounts = [next(user for user in pwd.getpwall() if bool(user.pw_gecos) == named) for named in (True, False)]
    for account in accounts:
        history.add(account.pw_name, hours=150 if account.pw_gecos else 140)
    configure(smtp, top="greeting-method: getent")
    mail()
    assert [text_of(message).split(",")[0] for message in smtp.messages] == [
        f"Hello {accounts[0].pw_gecos.split()[0]} ({accounts[0].pw_name})",
        f"Hello {accounts[1].pw_name}", "Hello idle"]


def test_without_a_relay_mail_goes_to_this_machines_own_server(start_smtp, smtp):
    if "SLUICE_OWN_NETWORK" not in os.environ:
        pytest.skip("port 25 is free only in a network of our own")
    local = start_smtp(port=25)
    write("config.yaml", pathlib.Path("config.yaml").read_text().replace("smtp-server: 127.0.0.1", ""))
    mail()
    assert local.take() == ["idle@example.org"] and not smtp.messages


def test_version_1_of_the_history_opens_with_the_intent_of_a_killed_run(smtp):
    shutil.copytree(DATA / "violation_log_v1", "logs")
    old = LOG.read_text()
    assert " 2 (2)" in mail().stdout and not smtp.messages
    assert LOG.read_text() == old + "idle,lab,gpu,gpu,100,2/2,5,1,03/08/2026 12:00:00\n"
    assert os.listdir(LOG.parent) == ["idle.csv"]


def test_an_unreadable_history_or_an_unsafe_name_means_no_mail(history, smtp):
    history.add("../up")
    write(LOG, "User,Cluster,Alert-Partitions,Email-Sent\nidle,lab,gpu,last week\n")
    errors = mail(status=1).stderr
    assert "idle.csv, line 2" in errors and "not safe" in errors and not smtp.messages


def test_a_history_that_could_not_record_the_time_means_no_mail(smtp):
    write(LOG, "User,Cluster,Alert-Partitions,Email-Sent-At\n")
    assert "has no column Email-Sent" in mail(status=1).stderr
    assert not smtp.messages


def test_a_history_with_odd_line_ends_or_a_future_date_is_named(smtp):
    rows = "User,Cluster,Alert-Partitions,Email-Sent\nidle,lab,gpu,09/03/2026 08:00:00\n"
    write(LOG, rows.replace("\n", "\r"))
    assert "CR alone" in mail(status=1).stderr
    write(LOG, rows)
    assert "in the future" in mail().stderr and not smtp.messages


def test_a_holiday_list_that_is_not_used_is_named(smtp):
    configure(smtp, top="holidays-file: days.txt")
    assert "holidays-file is not used" in mail().stderr


def test_peaks_of_several_gpus_are_mailed_on_only_if_the_site_trusts_them(history, smtp):
    history.add("one", peak=10)
    history.add("many", gpus=4, peak=10)
    assert "many is not mailed" in mail().stdout
    assert "&lt;=10%" in smtp.messages[-1].get_body("html").get_content()
    assert sorted(smtp.take()) == ["idle@example.org", "one@example.org"]
    configure(smtp, top="trust-multi-gpu-peaks: true")
    mail()
    assert smtp.take() == ["many@example.org"]


def test_bad_input_means_no_mail(smtp):
    write("bad.psv", "JobID|Cluster|User|Start\n1|lab|a|soon\n2|lab|a|1773000000\n")
    assert "bad.psv, byte 25" in mail("--input", "bad.psv", "--fail-on-bad-records", status=1).stderr
    mail("--input", "missing.psv", status=1)
    mail("--output", "missing/report.txt", status=1)
    assert not smtp.messages


@pytest.mark.parametrize("top", ["", "email-files-path: email/"])
def test_the_older_manuals_examples_run_as_written(history, smtp, top):
    history.add("exempt", Cluster="traverse", hours=300)
    history.add("idle", Cluster="traverse", ended=NOW - 20 * DAY)
    configure(smtp, SECTION.replace("lab", "traverse") + "  excluded_users: [exempt]\n"
              "  user_emails_bcc: [bcc@example.org]\n  report_emails: [boss@example.org]\n", top=top)
    done = mail("--days=30", "-M", "traverse", "-r", "gpu", "--report", flag="--low-gpu-efficiencies")
    assert "exempt" in done.stdout and "exempt" in text_of(smtp.messages[-1]) and "warning" not in done.stderr
    assert smtp.take() == ["idle@example.org", "bcc@example.org", "boss@example.org"]


def test_a_section_with_two_keys_reports_but_is_refused_mail(smtp):
    configure(smtp, "low-gpu-efficiency-0:\n  cluster: lab\n  partitions:\n    - gpu\n" + SECTION)
    done = mail(status=2)
    assert "lacks eff_thres_pct, absolute_thres_hours, eff_target_pct, email_file" in done.stderr
    assert "busy" in done.stdout and smtp.take() == ["idle@example.org"]


@pytest.mark.filterwarnings("ignore:.*login_data")
def test_starttls_and_login(start_smtp, smtp):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*certificate())
    secure = start_smtp(tls_context=context, require_starttls=True, auth_required=True, authenticator=lambda *given:
                        AuthResult(success=tuple(given[-1]) == (b"me", b"right"), handled=False))
    login, secret = "smtp-user: me\nsmtp-password: wrong\n", {"JOBSTATS_SMTP_PASSWORD": "right"}
    for server, top, env in ((smtp, login, secret), (secure, login, secret),
                             (secure, login + "smtp-ca-file: cert.pem", {})):
        configure(server, top=top)
        assert "right" not in mail("-v", status=1, env=env).stderr
    assert not smtp.messages and not secure.messages
    mail(env=secret)
    assert secure.take() == ["idle@example.org"]
    write("password", "right\n")
    configure(secure, top="smtp-user: me\nsmtp-password-file: password\nsmtp-ca-file: cert.pem")
    shutil.rmtree("logs")
    mail()
    assert secure.take() == ["idle@example.org"]


LDAP = "email-method: ldap\nldap-dn: cn=admin,dc=test\nldap-base-dn: dc=test\n"


@pytest.mark.parametrize("top", ["smtp-user: me\nsmtp-password-file: absent",
                                 LDAP + "ldap-server: 127.0.0.1:1\nldap-password-file: absent"])
def test_only_a_run_that_sends_needs_the_password_file(smtp, top):
    configure(smtp, top=top)
    assert "Hello idle" in mail("--dry-run").stdout
    for command in (["--low-gpu-efficiency"], ["jobs"], ["explain", "1002"]):
        assert "idle" in sluice(*command, "--input", "history.psv").stdout
    assert "-password-file" in mail(status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("has_tls", [True, False])
def test_an_ldap_password_goes_only_over_tls(smtp, has_tls):
    (cert, key), port = certificate(), free_port()
    os.mkdir("db")
    write("slapd.conf", "".join(f"include /etc/ldap/schema/{name}.schema\n" for name in
                                ("core", "cosine", "inetorgperson"))
          + f"TLSCertificateFile {cert}\nTLSCertificateKeyFile {key}\nsecurity simple_bind=128\n" * has_tls
          + "moduleload back_mdb\ndatabase mdb\nsuffix dc=test\nrootdn cn=admin,dc=test\nrootpw s3cret\ndirectory db\n")
    run(program("slapadd"), "-f", "slapd.conf", input=(
        "dn: dc=test\nobjectClass: domain\ndc: test\n\ndn: uid=idle,dc=test\nobjectClass: inetOrgPerson\n"
        "uid: idle\ncn: x\nsn: x\nmail: idle@home.example\n"))
    configure(smtp, top=LDAP + f"ldap-server: ldap://127.0.0.1:{port}\nldap-password: s3cret")
    with serving([program("slapd"), "-d", "0", "-f", "slapd.conf", "-h", f"ldap://127.0.0.1:{port}"], port):
        errors = mail(status=0 if has_tls else 1, env={"LDAPTLS_CACERT": str(cert)}).stderr
    assert ("StartTLS failed" in errors) != has_tls
    assert smtp.take() == ["idle@home.example"] * has_tls


@pytest.mark.parametrize("written, name", [
    ("Research Computing, Example University",) * 2, ('"Computing, Research"', "Computing, Research"),
    ('The "big" machine (HPC)',) * 2, ("Rechenzentrum, Universität",) * 2])
def test_any_display_name_makes_one_mailbox(smtp, written, name):
    write("config.yaml", pathlib.Path("config.yaml").read_text().replace(
        "Efficiency <from@example.org>", f"'{written} <from@example.org>'"))
    mail()
    assert [(each.display_name, each.addr_spec) for each in smtp.messages[0]["From"].addresses] == [
        (name, "from@example.org")]


def test_lines_with_encoded_words_have_at_most_76_characters(smtp):
    configure(smtp, SECTION + "  email_subject: " + "ü" * 99)
    write("config.yaml", pathlib.Path("config.yaml").read_text().replace(
        "help@example.org", "é" + "x" * 75 + " <help@example.org>"))
    mail()
    assert max(len(line) for line in smtp.raw[0].splitlines() if b"=?utf-8?" in line) <= 76
