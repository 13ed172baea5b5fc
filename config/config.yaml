# An example configuration, and the one that scripts/demo uses. A Job Defense Shield config.yaml works as it is.
# All keys: docs/configuration.md and docs/alerts.md.

# Needed only for --email and --report.
sender: "Research Computing <efficiency@example.org>"
reply-to: help@example.org
email-domain-name: "@example.org"
violation-logs-path: /var/lib/sluice/violations
report-emails:
  - admins@example.org
# Without smtp-server, mail goes to port 25 of this machine.
# smtp-server: smtp.example.org
# smtp-port: 587

low-gpu-efficiency-1:
  cluster: example
  partitions:
    - gpu
  eff_thres_pct: 25           # flag users at or below this efficiency
  absolute_thres_hours: 50    # who used at least this many GPU-hours
  eff_target_pct: 50          # the aim that the email names
  min_run_time: 30            # minutes; shorter jobs do not count
  email_file: email/low_gpu_efficiency.txt

low-cpu-efficiency-1:
  cluster: example
  partitions:
    - cpu
  eff_thres_pct: 50
  absolute_thres_hours: 1000  # CPU-hours
  eff_target_pct: 85
  email_file: email/low_cpu_efficiency.txt
  # admin_emails:             # each gets a copy of every email
  #   - admins@example.org
