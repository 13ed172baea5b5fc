"""A configuration that mails to a test server."""

import datetime

from harness import NOW, sluice, write

SECTION = """
low-gpu-efficiency-1:
  cluster: lab
  partitions: [gpu]
  eff_thres_pct: 15
  absolute_thres_hours: 50
  eff_target_pct: 50
  email_file: email/low.txt
"""
TEMPLATE = "<GREETING> <EFFICIENCY> <TARGET> <RANK> <DAYS> <CLUSTER> <PARTITIONS>\n.\n<TABLE>\n<JOBSTATS>\n"


def configure(smtp, sections=SECTION, top=""):
    write("email/low.txt", TEMPLATE)
    write("config.yaml", "sender: Efficiency <from@example.org>\nreply-to: help@example.org\n"
          "email-domain-name: '@example.org'\nviolation-logs-path: logs\n"
          f"smtp-server: 127.0.0.1\nsmtp-port: {smtp.port}\n{top}\n{sections}")


def arguments(*options, flag="--low-gpu-efficiency", later=0):
    now = datetime.datetime.fromtimestamp(NOW + later, datetime.timezone.utc).isoformat()
    return [flag, "--email", "--input", "history.psv", "--now", now, *options]


def mail(*options, flag="--low-gpu-efficiency", later=0, **more):
    return sluice(*arguments(*options, flag=flag, later=later), **more)


def text_of(message):
    return message.get_body("plain").get_content().replace("\r\n", "\n")
