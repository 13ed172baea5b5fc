# A section that flags the users of shapes.py, so that a replay has emails to count.
low-cpu-efficiency-1:
  cluster: lab
  partitions: [gpu]
  eff_thres_pct: 50
  absolute_thres_hours: 1
  eff_target_pct: 90
