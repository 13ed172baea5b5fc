# The site of make_history.py, with three sections for each of 13 alerts. It names no sender, so it cannot mail.

zero-util-gpu-hours-1:
  cluster: birch
  partitions: [gpu, gpu-short]
  gpu_hours_threshold_user: 40
  gpu_hours_threshold_admin: 10

zero-util-gpu-hours-2:
  cluster: birch
  partitions: [hopper]
  gpu_hours_threshold_user: 40
  gpu_hours_threshold_admin: 10

zero-util-gpu-hours-3:
  cluster: cedar
  partitions: [accel]
  gpu_hours_threshold_user: 40
  gpu_hours_threshold_admin: 10

low-gpu-efficiency-1:
  cluster: birch
  partitions: [gpu, gpu-short]
  eff_thres_pct: 40
  absolute_thres_hours: 60
  eff_target_pct: 70

low-gpu-efficiency-2:
  cluster: birch
  partitions: [hopper]
  eff_thres_pct: 40
  absolute_thres_hours: 60
  eff_target_pct: 70

low-gpu-efficiency-3:
  cluster: cedar
  partitions: [accel]
  eff_thres_pct: 40
  absolute_thres_hours: 60
  eff_target_pct: 70

too-much-cpu-mem-per-gpu-1:
  cluster: birch
  partitions: [gpu, gpu-short]
  cores_per_node: 48
  gpus_per_node: 4
  cpu_mem_per_node: 1000
  cpu_mem_per_gpu_target: 240
  cpu_mem_per_gpu_limit: 350

too-much-cpu-mem-per-gpu-2:
  cluster: birch
  partitions: [hopper]
  cores_per_node: 96
  gpus_per_node: 8
  cpu_mem_per_node: 1500
  cpu_mem_per_gpu_target: 177
  cpu_mem_per_gpu_limit: 261

too-much-cpu-mem-per-gpu-3:
  cluster: cedar
  partitions: [accel]
  cores_per_node: 32
  gpus_per_node: 2
  cpu_mem_per_node: 256
  cpu_mem_per_gpu_target: 118
  cpu_mem_per_gpu_limit: 179

too-many-cores-per-gpu-1:
  cluster: birch
  partitions: [gpu, gpu-short]
  cores_per_node: 48
  gpus_per_node: 4
  cores_per_gpu_target: 12
  cores_per_gpu_limit: 24

too-many-cores-per-gpu-2:
  cluster: birch
  partitions: [hopper]
  cores_per_node: 96
  gpus_per_node: 8
  cores_per_gpu_target: 12
  cores_per_gpu_limit: 24

too-many-cores-per-gpu-3:
  cluster: cedar
  partitions: [accel]
  cores_per_node: 32
  gpus_per_node: 2
  cores_per_gpu_target: 16
  cores_per_gpu_limit: 28

gpu-model-too-powerful-1:
  cluster: birch
  partitions: [gpu, gpu-short]
  gpu_util_threshold: 15

gpu-model-too-powerful-2:
  cluster: birch
  partitions: [hopper]
  gpu_util_threshold: 15

gpu-model-too-powerful-3:
  cluster: cedar
  partitions: [accel]
  gpu_util_threshold: 15

multinode-gpu-fragmentation-1:
  cluster: birch
  partitions: [gpu, gpu-short]
  gpus_per_node: 4

multinode-gpu-fragmentation-2:
  cluster: birch
  partitions: [hopper]
  gpus_per_node: 8

multinode-gpu-fragmentation-3:
  cluster: cedar
  partitions: [accel]
  gpus_per_node: 2

excessive-time-gpu-1:
  cluster: birch
  partitions: [gpu, gpu-short]
  absolute_thres_hours: 150
  overall_ratio_threshold: 0.5

excessive-time-gpu-2:
  cluster: birch
  partitions: [hopper]
  absolute_thres_hours: 150
  overall_ratio_threshold: 0.5

excessive-time-gpu-3:
  cluster: cedar
  partitions: [accel]
  absolute_thres_hours: 150
  overall_ratio_threshold: 0.5

zero-cpu-utilization-1:
  cluster: alder
  partitions: [cpu, serial]

zero-cpu-utilization-2:
  cluster: birch
  partitions: [cpu]

zero-cpu-utilization-3:
  cluster: cedar
  partitions: [compute]

excess-cpu-memory-1:
  cluster: alder
  partitions: [cpu, serial]
  tb_hours_threshold: 8
  ratio_threshold: 0.4
  mean_ratio_threshold: 0.35
  median_ratio_threshold: 0.35

excess-cpu-memory-2:
  cluster: alder
  partitions: [bigmem]
  tb_hours_threshold: 8
  ratio_threshold: 0.4
  mean_ratio_threshold: 0.35
  median_ratio_threshold: 0.35

excess-cpu-memory-3:
  cluster: cedar
  partitions: [compute]
  tb_hours_threshold: 8
  ratio_threshold: 0.4
  mean_ratio_threshold: 0.35
  median_ratio_threshold: 0.35

low-cpu-efficiency-1:
  cluster: alder
  partitions: [cpu, serial]
  eff_thres_pct: 65
  absolute_thres_hours: 2000
  eff_target_pct: 85

low-cpu-efficiency-2:
  cluster: birch
  partitions: [cpu]
  eff_thres_pct: 65
  absolute_thres_hours: 2000
  eff_target_pct: 85

low-cpu-efficiency-3:
  cluster: cedar
  partitions: [compute]
  eff_thres_pct: 65
  absolute_thres_hours: 2000
  eff_target_pct: 85

serial-allocating-multiple-1:
  cluster: alder
  partitions: [cpu, serial]
  lower_ratio: 0.85
  cpu_hours_threshold: 100
  num_top_users: 25

serial-allocating-multiple-2:
  cluster: birch
  partitions: [cpu]
  lower_ratio: 0.85
  cpu_hours_threshold: 100
  num_top_users: 25

serial-allocating-multiple-3:
  cluster: cedar
  partitions: [compute]
  lower_ratio: 0.85
  cpu_hours_threshold: 100
  num_top_users: 25

multinode-cpu-fragmentation-1:
  cluster: alder
  partitions: [cpu, serial]
  cores_per_node: 48
  cores_fraction: 0.4
  mem_per_node: 190
  safety_fraction: 0.2

multinode-cpu-fragmentation-2:
  cluster: birch
  partitions: [cpu]
  cores_per_node: 32
  cores_fraction: 0.4
  mem_per_node: 256
  safety_fraction: 0.2

multinode-cpu-fragmentation-3:
  cluster: cedar
  partitions: [compute]
  cores_per_node: 128
  cores_fraction: 0.4
  mem_per_node: 500
  safety_fraction: 0.2

excessive-time-cpu-1:
  cluster: alder
  partitions: [cpu, serial]
  absolute_thres_hours: 8000
  overall_ratio_threshold: 0.5

excessive-time-cpu-2:
  cluster: birch
  partitions: [cpu]
  absolute_thres_hours: 8000
  overall_ratio_threshold: 0.5

excessive-time-cpu-3:
  cluster: cedar
  partitions: [compute]
  absolute_thres_hours: 8000
  overall_ratio_threshold: 0.5
