# An example with every alert, and the configuration that scripts/demo uses. A Job Defense Shield config.yaml works as
# it is. A section runs when its alert's flag is given, or with --all. All keys: docs/configuration.md and
# docs/alerts.md. The node shapes here are invented: `sluice init` writes a configuration with those of your site.

# --- Mail: needed only for --email and --report ---
sender: "Research Computing <efficiency@example.org>"
reply-to: help@example.org
email-domain-name: "@example.org"
violation-logs-path: /var/lib/sluice/violations
report-emails:
  - admins@example.org
greeting-method: basic          # or getent, ldap
workday-method: always          # or usa; or file, with holidays-file
# external-emails:
#   guest1: someone@example.net

# Without smtp-server, mail goes to port 25 of this machine.
# smtp-server: smtp.example.org
# smtp-port: 587
# smtp-user: sluice             # the password can be in JOBSTATS_SMTP_PASSWORD

# To look addresses up instead of using email-domain-name:
# email-method: ldap
# ldap-server: ldap.example.org
# ldap-dn: cn=sluice,dc=example,dc=org
# ldap-base-dn: dc=example,dc=org
# ldap-password-file: /etc/sluice/ldap-password

# --- Sources ---
# Running jobs are looked up in the Prometheus that Jobstats' config.py names, or in this one:
# prometheus-server: http://prometheus.example.org:9090
# use-external-db: true         # summaries are in Jobstats' database
# trust-multi-gpu-peaks: true   # only with Slurm 24.05.1 or later
# partition-renamings:
#   gpu-short: gpu

# --- For every section that does not say otherwise ---
defaults:
  cluster: example              # or a list, or "*" for each cluster
  # excluded_users: [u101]
  # excluded_qos: [debug]
  # admin_emails: [admins@example.org]  # each gets a copy of every email

# --- GPU alerts ---
# Run this one every sampling_period_minutes. With --email it really cancels jobs, unless do_not_cancel is set.
cancel-zero-gpu-jobs-1:
  partitions: [gpu]
  do_not_cancel: true           # users are warned, but only administrators hear what would have been cancelled
  sampling_period_minutes: 15
  first_warning_minutes: 60     # for jobs whose GPUs have been idle from the start
  second_warning_minutes: 105
  cancel_scrontab_jobs: false
  cancel_minutes: 120
  # sliding_warning_minutes: 240  # for jobs whose GPUs fall idle later
  # sliding_cancel_minutes: 300
  # jobid_cache_path: /var/lib/sluice
  max_interactive_hours: 8      # interactive jobs within both of these are spared
  max_interactive_gpus: 1
  email_file_first_warning: email/cancel_gpu_jobs_warning_1.txt
  email_file_second_warning: email/cancel_gpu_jobs_warning_2.txt
  email_file_cancel: email/cancel_gpu_jobs_scancel_3.txt
  email_file_sliding_warning: email/cancel_gpu_jobs_sliding_warning.txt
  email_file_sliding_cancel: email/cancel_gpu_jobs_sliding_cancel.txt

zero-util-gpu-hours-1:
  partitions: [gpu]
  gpu_hours_threshold_user: 50  # mail from this many idle GPU-hours
  gpu_hours_threshold_admin: 10 # report from this many
  email_file: email/zero_util_gpu_hours.txt

low-gpu-efficiency-1:
  partitions: [gpu]             # "*" for all
  eff_thres_pct: 25             # flag users at or below this efficiency
  absolute_thres_hours: 50      # who used at least this many GPU-hours
  eff_target_pct: 50            # the aim that the email names
  email_file: email/low_gpu_efficiency.txt
  min_run_time: 30              # minutes; shorter jobs do not count

too-much-cpu-mem-per-gpu-1:
  partitions: [gpu]
  cpu_mem_per_gpu_limit: 256    # GB; flag jobs above this
  cpu_mem_per_gpu_target: 240
  mem_eff_thres: 0.8            # unless they used this share of it
  cores_per_node: 48
  gpus_per_node: 4
  cpu_mem_per_node: 1000
  email_file: email/too_much_cpu_mem_per_gpu.txt

too-many-cores-per-gpu-1:
  partitions: [gpu]
  cores_per_gpu_limit: 18       # flag jobs above this
  cores_per_gpu_target: 12
  cores_per_node: 48
  gpus_per_node: 4
  email_file: email/too_many_cores_per_gpu.txt

gpu-model-too-powerful-1:
  partitions: [gpu]
  gpu_util_threshold: 15        # percent; flag jobs at or below this
  gpu_mem_usage_max: 10         # GB; that would also fit the smaller GPU
  num_gpus: 1
  gpu_hours_threshold: 24
  email_file: email/gpu_model_too_powerful.txt

multinode-gpu-fragmentation-1:
  partitions: [gpu]
  gpus_per_node: 4
  email_file: email/multinode_gpu_fragmentation.txt

excessive-time-gpu-1:
  partitions: [gpu]
  absolute_thres_hours: 1000    # GPU-hours asked for and not used
  overall_ratio_threshold: 0.2  # flag users who used less than this share
  email_file: email/excessive_time.txt

# --- CPU alerts ---
zero-cpu-utilization-1:
  partitions: [cpu]
  min_run_time: 60
  # include_running_jobs: true  # needs Prometheus
  email_file: email/zero_cpu_utilization.txt

excess-cpu-memory-1:
  partitions: [cpu]
  tb_hours_threshold: 10        # unused
  ratio_threshold: 0.35         # flag users at or below all three shares
  mean_ratio_threshold: 0.35
  median_ratio_threshold: 0.35
  email_file: email/excess_cpu_memory.txt

low-cpu-efficiency-1:
  partitions: [cpu]
  eff_thres_pct: 50
  absolute_thres_hours: 1000    # CPU-hours
  eff_target_pct: 85
  email_file: email/low_cpu_efficiency.txt

serial-allocating-multiple-1:
  partitions: [cpu]
  cpu_hours_threshold: 100      # wasted
  lower_ratio: 0.85             # a job is serial if it used from this much of one core up to all of it
  email_file: email/serial_allocating_multiple.txt

multinode-cpu-fragmentation-1:
  partitions: [cpu]
  cores_per_node: 64
  cores_fraction: 0.8           # flag jobs with less than this share of each node's cores
  mem_per_node: 256             # GB
  safety_fraction: 0.2          # of a node's memory, kept free when counting the nodes needed
  email_file: email/multinode_cpu_fragmentation.txt

excessive-time-cpu-1:
  partitions: [cpu]
  absolute_thres_hours: 20000
  overall_ratio_threshold: 0.2
  email_file: email/excessive_time.txt

# These two need --telemetry or device ranks.
orphaned-gpu-memory-1:
  min_memory_mib: 1024          # above what the GPU uses when it is empty
  min_minutes: 15
  email_file: email/orphaned_gpu_memory.txt

idle-gpu-sessions-1:
  idle_hours: 2
  pod_user_patterns: ["jupyterhub/jupyter-{user}"]
  email_file: email/idle_gpu_sessions.txt

idle-gpu-tails-1:               # needs telemetry, or a store with it
  tail_minutes: 60
  gpu_hours_threshold: 20
  email_file: email/idle_gpu_tails.txt

stalled-gpu-jobs-1:             # needs telemetry with tensor activity; run it every 15 minutes or so
  stall_minutes: 30
  email_file: email/stalled_gpu_jobs.txt

silent-multinode-1:             # needs the collector on the cards
  partitions: [cpu]
  min_run_time: 61
  cpu_hours_threshold: 500
  email_file: email/silent_multinode.txt

lost-work-1:
  partitions: ["*"]
  cpu_hours_threshold: 5000
  gpu_hours_threshold: 100
  email_file: email/lost_work.txt

waste-summary-1:
  core_hour_prices: {"*": 0.02}
  gpu_hour_prices: {"*": 1.50}
  cost_threshold: 1000
  email_file: email/waste_summary.txt
