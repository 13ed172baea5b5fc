// The one table of a job's columns. `sluice jobs`, the store, alerts, `explain` and docs/columns.md all follow from it.
//
//   FIELD(id, name, type, use, member, help)        a member of `job`, which a store keeps and puts back
//   EXTRA(id, name, type, use, member, help)        the same for `extras`, which only a store has
//   RECORD(id, name, type, use, expression, help)   follows from `job` at little cost
//   MEASURE(id, name, type, use, expression, help)  follows from `measured`, and may need the summary decoded
//
// `use` says whether `sluice jobs` lists the column, in this order, and how a store keeps it:
//
//   scanned   as it is, since reports read it for every job
//   packed    deflated
//   ranged    only as each chunk's least and greatest value
//
// A stored FIELD or EXTRA is never renamed or reinterpreted. Whoever changes the meaning of a stored RECORD or MEASURE
// raises `derivation_version`.

// clang-format off
FIELD(cluster, "cluster", name, listed | scanned, job.cluster, "As `sacct` shows it")
FIELD(job_id, "job_id", text, listed | packed, job.id_text, "Such as `7`, `15_3` or `16+1`")
FIELD(job_name, "job_name", text, listed | packed, job.name, "As `sacct` shows it")
FIELD(user, "user", name, listed | scanned, job.user, "As `sacct` shows it")
FIELD(account, "account", name, listed | scanned, job.account, "As `sacct` shows it")
FIELD(partition, "partition", name, listed | scanned, job.partition,
      "A store has the name before `partition-renamings`, and all else the name after")
FIELD(qos, "qos", name, listed | scanned, job.qos, "As `sacct` shows it")
FIELD(state, "state", name, listed | scanned, job.state.name, "Its first word")
FIELD(submit, "submit_epoch", number, listed | packed, job.submit, "When it was submitted")
FIELD(start, "start_epoch", number, listed | packed, job.start, "When it started")
FIELD(end, "end_epoch", number, listed | packed, job.end, "When it ended")
FIELD(elapsed_s, "elapsed_seconds", number, listed | scanned, job.elapsed_s, "Without any time spent suspended")
FIELD(time_limit_s, "time_limit_seconds", number, listed | scanned, job.time_limit_s, "Unknown without a limit")
FIELD(node_list, "node_list", text, listed | packed, job.node_list, "As `sacct` shows it")
FIELD(nodes, "nodes", number, listed | scanned, job.nodes, "Allocated")
FIELD(cores, "cores", number, listed | scanned, job.cores, "Allocated, in Slurm's CPUs")
RECORD(gpus, "gpus", number, listed | scanned, job.gpus ? job.gpus : measured.gpus(),
       "Allocated, or else those of its summary")
MEASURE(cpu_efficiency, "cpu_efficiency_pct", percent, listed, share_ppm(measured.cpu_evidence().recorded, job),
        "CPU time out of cores times elapsed time")
MEASURE(cpu_implausible, "cpu_implausible", flag, listed, is_implausible(measured.cpu_evidence()),
        "True, and a `?` in text, if that figure cannot be believed")
MEASURE(cpu_source, "cpu_source", source, listed, source_of(measured.cpu_evidence().recorded),
        "`jobstats`, `telemetry` or `accounting`")
RECORD(memory_bytes, "memory_requested_bytes", number, listed | packed,
       job.memory_bytes ? job.memory_bytes : measured.memory_bytes(), "Allocated, or else that of its summary")
MEASURE(memory_used_bytes, "memory_used_bytes", number, listed, bytes_of(measured.memory_evidence().recorded),
        "The peak")
MEASURE(memory_source, "memory_source", source, listed, source_of(measured.memory_evidence().recorded),
        "As `cpu_source`")
MEASURE(gpu_utilization, "gpu_utilization_pct", percent, listed, share_ppm(mean_of(measured.gpu()), job),
        "The mean over time and GPUs")
MEASURE(gpu_peak, "gpu_peak_utilization_pct", percent, listed, measured.gpu_peak_ppm(),
        "From `sacct`'s `gres/gpuutil`, whether or not it can be believed")
MEASURE(gpu_coverage, "gpu_coverage_pct", percent, listed, measured.gpu_coverage_ppm(),
        "How much of its time and GPUs was measured")
MEASURE(gpu_source, "gpu_source", source, listed | scanned, source_of(measured.gpu()), "As `cpu_source`")
MEASURE(gpu_memory_used_bytes, "gpu_memory_used_bytes", number, listed, bytes_of(measured.gpu_memory()),
        "The peak of the fullest GPU")
MEASURE(gpu_memory_source, "gpu_memory_source", source, listed, source_of(measured.gpu_memory()), "As `cpu_source`")
MEASURE(gpu_energy_joules, "gpu_energy_joules", number, listed | packed, telemetry_of(measured).gpu_energy_joules,
        "The mean sampled power of its GPUs times its run. Unknown under MIG. Jobs that share a GPU split it")
MEASURE(sent_bytes, "network_sent_bytes", number, listed | packed, telemetry_of(measured).sent_bytes,
        "Of all its nodes, from [the cards' counters](telemetry.md#cpu-memory-and-network)")
MEASURE(received_bytes, "network_received_bytes", number, listed | packed, telemetry_of(measured).received_bytes,
        "Likewise")
FIELD(requested_cores, "requested_cores", number, listed | packed, job.requested_cores, "ReqCPUS")
MEASURE(memory_is_upper_bound, "memory_is_upper_bound", flag, listed, is_bound(measured.memory_evidence().recorded),
        "True if the memory used may include page cache, or peaks that did not coincide")
MEASURE(unmeasured_reason, "unmeasured_reason", reason, listed, job.ran() ? measured.main_reason() : Unmeasured::none,
        "[Why](evidence.md#the-reasons) a job that ran lacks its main measure: GPU use for a GPU job, else CPU use")
RECORD(gpu_model, "gpu_model", name, listed | scanned, gpu_model_in(job.alloc_tres),
       "The type in AllocTRES, such as `a100`, or `mixed`. Unknown unless `AccountingStorageTRES` names the type")
FIELD(eligible, "eligible_epoch", number, listed | packed, job.eligible, "When it became eligible to start")
FIELD(exit_code, "exit_code", number, listed | packed, job.exit_code, "The first part of ExitCode, once it has ended")
FIELD(exit_signal, "exit_signal", number, listed | packed, job.exit_signal, "The second part: the signal, or 0")
RECORD(array_number, "array_job_id", number, listed | packed, job.array_number(), "The number of its array, if any")
MEASURE(gpu_sm_activity, "gpu_sm_activity_pct", percent, listed, of_profile(measured, &JobProfile::sm_ppm),
        "The mean over time and GPUs, where an exporter has it")
MEASURE(gpu_tensor_activity, "gpu_tensor_activity_pct", percent, listed, of_profile(measured, &JobProfile::tensor_ppm),
        "Likewise")
MEASURE(gpu_idle_head_s, "gpu_idle_head_seconds", number, listed, of_profile(measured, &JobProfile::idle_head_s),
        "Before any of its GPUs first worked")
MEASURE(gpu_idle_tail_s, "gpu_idle_tail_seconds", number, listed, of_profile(measured, &JobProfile::idle_tail_s),
        "After the last of its GPUs last worked")
RECORD(wait_s, "wait_seconds", number, listed,
       job.eligible && job.start >= job.eligible && job.ran() ? Maybe{*job.start - *job.eligible} : Maybe{},
       "From Eligible to Start, of a job that ran")

// The rest of the record.
FIELD(consumed_joules, "consumed_energy_joules", number, packed, job.consumed_joules, "ConsumedEnergy")
FIELD(job_number, "job_number", number, scanned, job.id.number, "The number in `job_id`")
FIELD(job_index, "job_index", number, scanned, job.id.index, "The array task or heterogeneous component")
FIELD(job_kind, "job_kind", number, scanned, job.id.kind,
      "0 plain, 1 array task, 2 heterogeneous component, 3 range of an array's tasks")
FIELD(raw_id, "job_id_raw", number, packed, job.raw_id, "JobIDRaw")
FIELD(sluid, "sluid", text, packed, job.sluid, "The original SLUID")
FIELD(alloc_tres, "alloc_tres", text, packed, job.alloc_tres, "AllocTRES")
FIELD(admin_comment, "admin_comment", text, packed, job.admin_comment, "Just `JS1:` for a summary that was decoded")
FIELD(phase, "phase", number, scanned, job.state.phase, "0 pending, 1 running, 2 ended")
FIELD(never_eligible, "never_eligible", flag, packed, job.never_eligible, "Eligible is recorded as Unknown")
FIELD(seen_until, "seen_until_epoch", number, packed, job.seen_until, "How far its dump saw, if it has not ended")
FIELD(dump_id, "dump_id", number, packed, job.dump_id, "The same for the jobs of one file, read in one zone")
FIELD(misplaced, "misplaced", flag, packed, job.is_misplaced, "It stood between another job and that job's steps")
FIELD(may_be_cut, "may_be_cut", flag, packed, job.may_be_cut, "Its line ended a file without a newline")
FIELD(recorded_gpus, "gpus", number, packed, job.gpus, "Allocated")
FIELD(recorded_memory_bytes, "memory_requested_bytes", number, packed, job.memory_bytes, "Allocated")
FIELD(has_mig_slice, "has_mig_slice", flag, packed, job.has_mig_slice, "By the type of its GPUs")
FIELD(has_gpu_share, "has_gpu_share", flag, packed, job.has_gpu_share, "It had `gres/shard` or `gres/mps`")
FIELD(total_cpu_ms, "total_cpu_ms", number, packed, job.accounted.cpu_ms, "TotalCPU")
FIELD(steps, "steps", number, packed, job.accounted.steps, "How many the input had")
FIELD(steps_numbered, "steps_numbered", number, packed, job.accounted.numbered_steps, "Those that `srun` started")
FIELD(steps_last_number, "steps_last_number", number, packed, job.accounted.last_step_number, "Their highest number")
FIELD(steps_open, "steps_open", flag, packed, job.accounted.has_open_step, "One never ended")
FIELD(steps_lost, "steps_lost", flag, packed, job.accounted.step_lost, "One is known to be missing")
FIELD(steps_bare, "steps_bare", flag, packed, job.accounted.has_bare_step, "One has no figure at all")
FIELD(steps_uncounted, "steps_uncounted_tasks", flag, packed, job.accounted.has_uncounted_tasks,
      "One has MaxRSS without NTasks")
FIELD(steps_unsampled_s, "steps_unsampled_seconds", number, packed, job.accounted.unsampled_s,
      "The time in steps that were never sampled")
FIELD(steps_cpu_ms, "steps_cpu_ms", number, packed, job.accounted.step_cpu_ms, "The sum of their `cpu=`")
FIELD(steps_memory_bytes, "steps_memory_bytes", number, packed, job.accounted.memory_bytes, "Of the largest step")
FIELD(steps_gpu_memory_bytes, "steps_gpu_memory_bytes", number, packed, job.accounted.gpu_memory_bytes, "Likewise")
FIELD(steps_gpu_peak_ppm, "steps_gpu_peak_ppm", number, packed, job.accounted.gpu_peak_ppm, "Likewise")
FIELD(steps_partial_gpu_peak_ppm, "steps_partial_gpu_peak_ppm", number, packed,
      job.accounted.partial_steps_gpu_peak_ppm, "The sum over steps with only some of the GPUs")

// What its summary and its telemetry said.
EXTRA(summary_nodes, "summary_nodes", number, packed, extras.summary_nodes, "Its rows in the table of that name")
EXTRA(summary_gpus, "summary_gpus", number, packed, extras.summary_gpus, "Likewise")
EXTRA(telemetry_gpus, "telemetry_gpus", number, packed, extras.telemetry_gpus, "Likewise; unknown without telemetry")
EXTRA(summary_span_s, "summary_seconds", number, packed, extras.summary_span_s, "The time that its summary is about")
EXTRA(telemetry_coverage, "telemetry_coverage_ppm", number, packed, extras.telemetry.coverage_ppm, "Of its GPU time")
EXTRA(telemetry_cpu_ms, "telemetry_cpu_ms", number, packed, extras.cpu_ms, "CPU time")
EXTRA(telemetry_cpu_sampled, "telemetry_cpu_sampled", flag, packed, extras.cpu.is_sampled, "That is a sum of samples")
EXTRA(telemetry_cpu_partial, "telemetry_cpu_partial", flag, packed, extras.cpu.is_partial, "It misses too much")
EXTRA(telemetry_idle_nodes, "telemetry_idle_nodes", number, packed, extras.cpu.idle_nodes, "Those without CPU time")
EXTRA(telemetry_memory_bytes, "telemetry_memory_bytes", number, packed, extras.telemetry.memory_bytes,
      "The sum of the nodes' peaks")
EXTRA(telemetry_memory_includes_cache, "telemetry_memory_includes_cache", flag, packed,
      extras.telemetry.memory_includes_cache, "That includes page cache")
EXTRA(telemetry_gpu_work_ms, "telemetry_gpu_work_ms", number, packed, extras.telemetry.gpu_work_ms,
      "The least work that any signal shows")
EXTRA(telemetry_gpu_unmeasured, "telemetry_gpu_unmeasured", reason, packed, extras.telemetry.gpu_unmeasured,
      "Why it gives no GPU use")
EXTRA(telemetry_cpu_unmeasured, "telemetry_cpu_unmeasured", reason, packed, extras.telemetry.cpu_unmeasured,
      "Why it gives no CPU use")
EXTRA(telemetry_energy, "gpu_energy_joules", number, packed, extras.telemetry.gpu_energy_joules, "As in `sluice jobs`")
EXTRA(telemetry_sent, "network_sent_bytes", number, packed, extras.telemetry.sent_bytes, "Likewise")
EXTRA(telemetry_received, "network_received_bytes", number, packed, extras.telemetry.received_bytes, "Likewise")
EXTRA(telemetry_by_cards, "network_by_cards", flag, packed, extras.telemetry.traffic_is_by_cards,
      "Those are the cards' counts, which include RDMA")
EXTRA(telemetry_sums, "telemetry_sums", text, packed, extras.telemetry_sums,
      "[The sums](profiles.md#in-a-store) from which those figures and its profile follow")

// What selections and alerts test.
RECORD(order_epoch, "order_epoch", number, scanned, job.submit.value_or(job.start.value_or(0)), "By which jobs sort")
RECORD(first_epoch, "first_epoch", number, ranged, job.start ? job.start : job.submit, "Its start, else its submission")
RECORD(last_epoch, "last_epoch", number, ranged, job.last_seen(), "The last moment that its record speaks of")
RECORD(since_epoch, "since_epoch", number, packed, Window::first_moment_of(job), "From when a window can select it")
RECORD(until_epoch, "until_epoch", number, packed, Window::last_moment_of(job), "Until when a window can select it")
RECORD(array, "array", name, 0, job.id_text.substr(0, job.array_number() ? job.id_text.find('_') : 0),
       "`array_job_id` as a name, by which to group")
RECORD(node_joules, "node_energy_joules", number, packed, job.node_joules(),
       "Of its whole nodes, from ConsumedEnergy or AllocTRES; unknown where Slurm has 0")
RECORD(doubt, "doubt", reason, packed, job.doubt(), "Why the record may not be a job")
RECORD(has_user, "has_user", flag, packed, !job.user.empty(), "Its record names one")
RECORD(is_interactive, "interactive", flag, scanned, job.is_interactive(), "By its name")
RECORD(is_still_open, "still_open", flag, packed, job.is_still_open(), "Running, and without a summary")
RECORD(has_nameless_tres, "nameless_tres", flag, packed, !job.gpus && !job.alloc_tres.empty(),
       "It is from an archive without a table of TRES, and so may have had GPUs")
RECORD(has_undecoded_summary, "undecoded_summary", flag, packed, job.has_undecoded_summary(),
       "In a store, that is a damaged one")
MEASURE(cpu_reason, "cpu_reason", reason, scanned, measured.cpu_evidence().reason, "Why CPU use is unmeasured")
MEASURE(cpu_units, "cpu_units", number, scanned, units_of(measured.cpu()), "The CPUs that were measured")
MEASURE(cpu_used_ms, "cpu_used_ms", number, scanned, used_ms_of(measured.cpu(), job), "At most what those can supply")
MEASURE(whole_cores, "whole_cores", number, scanned, measured.whole_cores(), "Its CPUs, counted in whole cores")
MEASURE(idle_nodes, "idle_nodes", number, scanned, measured.idle_nodes(), "Those that used no CPU time")
MEASURE(memory_reason, "memory_reason", reason, scanned, measured.memory_share_evidence().reason,
        "Why its share of memory is unmeasured")
MEASURE(memory_share_source, "memory_share_source", source, packed, source_of(measured.memory_share()),
        "Of the next two")
MEASURE(used_gib, "used_gib", number, scanned, member_of(measured.memory_share(), &MemoryShare::used_gib), "Rounded")
MEASURE(allocated_gib, "allocated_gib", number, scanned,
        member_of(measured.memory_share(), &MemoryShare::allocated_gib), "Rounded")
MEASURE(gpu_reason, "gpu_reason", reason, scanned, measured.gpu_evidence().reason, "Why GPU use is unmeasured")
MEASURE(gpu_units, "gpu_units", number, scanned, units_of(measured.gpu()), "The GPUs that were measured")
MEASURE(gpu_used_ms, "gpu_used_ms", number, scanned, used_ms_of(measured.gpu(), job),
        "Summed over those. From accounting it is an upper bound")
MEASURE(idle_gpus, "idle_gpus", number, scanned, measured.idle_gpus(), "Those whose mean rounds to 0.0%")
MEASURE(listed_gpus, "listed_gpus", number, packed, std::ssize(measured.gpu_list()),
        "Its GPUs, if each has a mean and both memory figures, else 0")
MEASURE(listed_ppm, "listed_ppm", number, packed, utilization_sum_ppm(measured.gpu_list()), "The sum of their means")
MEASURE(fullest_gpu_tenths, "fullest_gpu_tenths", number, packed, fullest_tenths(measured.gpu_list()),
        "The fullest of them, in tenths of a GiB")
MEASURE(gpu_memory_permille, "gpu_memory_permille", number, packed, memory_permille(measured.gpu_list()),
        "Their mean share of memory in use")
MEASURE(traffic_is_by_cards, "traffic_by_cards", flag, packed, telemetry_of(measured).traffic_is_by_cards,
        "As `network_by_cards`")
// clang-format on
