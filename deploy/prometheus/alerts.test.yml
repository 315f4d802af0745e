# promtool test rules alerts.test.yml
# In each test, replica `a` is in trouble and replica `b` comes close but is not.
rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: one ready replica is enough, and a drain is not a fault
    interval: 30s
    input_series:
      - {series: 'abreast_ready{instance="a"}', values: 1 0x12}
      - {series: 'abreast_ready{instance="b"}', values: 1x3 0 1x3 0x3}
    alert_rule_test:
      - {eval_time: 1m, alertname: AbreastReplicaNotReady}
      - eval_time: 2m15s
        alertname: AbreastReplicaNotReady
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a answers but takes no work. Read its log, and restart it."}
      - {eval_time: 2m15s, alertname: AbreastUnavailable}
      - {eval_time: 4m, alertname: AbreastUnavailable}
      - eval_time: 5m
        alertname: AbreastUnavailable
        exp_alerts: &unavailable
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No replica is ready, so nothing is being translated."}

  - name: replicas that are gone have no metrics
    interval: 30s
    input_series:
      - {series: 'up{job="abreast", instance="a"}', values: 0x4}
      - {series: 'up{job="abreast", instance="b"}', values: 1x3 0}
      - {series: 'up{job="other", instance="c"}', values: 0x4}
    alert_rule_test:
      - eval_time: 2m
        alertname: AbreastReplicaDown
        exp_alerts:
          - exp_labels: {severity: warning, job: abreast, instance: a}
            exp_annotations: {summary: a does not answer.}
      - {eval_time: 2m, alertname: AbreastUnavailable, exp_alerts: *unavailable}

  - name: three restarts are a loop
    interval: 1m
    input_series:
      - {series: 'abreast_process_start_time_seconds{instance="a"}', values: 0 60 120 180}
      - {series: 'abreast_process_start_time_seconds{instance="b"}', values: 0 60 120 120}
    alert_rule_test:
      - eval_time: 3m
        alertname: AbreastReplicaRestarting
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a restarted 3 times in 15 minutes.}

  - name: 10% of words late is too many, and 4% is not
    interval: 15s
    input_series:
      - {series: 'abreast_word_latency_seconds_bucket{instance="a", le="0.5"}', values: 0+90x12}
      - {series: 'abreast_word_latency_seconds_bucket{instance="a", le="1"}', values: 0+100x12}
      - {series: 'abreast_word_latency_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x12}
      - {series: 'abreast_word_latency_seconds_bucket{instance="b", le="0.5"}', values: 0+96x12}
      - {series: 'abreast_word_latency_seconds_bucket{instance="b", le="1"}', values: 0+100x12}
      - {series: 'abreast_word_latency_seconds_bucket{instance="b", le="+Inf"}', values: 0+100x12}
    alert_rule_test:
      - {eval_time: 1m, alertname: AbreastWordsLate}
      - eval_time: 3m
        alertname: AbreastWordsLate
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "On a, the 95th percentile of word latency is over 500 ms."}

  - name: only ready replicas have capacity
    interval: 1m
    input_series:
      - {series: 'abreast_speakers{instance="a"}', values: 0x12}
      - {series: 'abreast_speakers{instance="b"}', values: 18x12}
      - {series: 'abreast_speaker_capacity{instance="a"}', values: 20x12}
      - {series: 'abreast_speaker_capacity{instance="b"}', values: 20x12}
      - {series: 'abreast_ready{instance="a"}', values: 1x6 0x5}
      - {series: 'abreast_ready{instance="b"}', values: 1x12}
    alert_rule_test:
      - {eval_time: 6m, alertname: AbreastNearCapacity}
      - eval_time: 12m
        alertname: AbreastNearCapacity
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Speakers take 90% of the capacity. Add a replica.}

  - name: falling behind a speaker for a moment raises nothing
    interval: 1m
    input_series:
      - {series: 'abreast_streams_behind{instance="a"}', values: 0 3x4}
      - {series: 'abreast_streams_behind{instance="b"}', values: 0 0 0 0 1 0}
    alert_rule_test:
      - eval_time: 4m
        alertname: AbreastSpeechBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a cannot keep up with its speakers' sound. Add a replica.}

  - name: a write that is under way is not a dead database
    interval: 30s
    input_series:
      - {series: 'abreast_unstored_changes{instance="a"}', values: 0+4x4}
      - {series: 'abreast_unstored_changes{instance="b"}', values: 0 1 0 1 1}
    alert_rule_test:
      - eval_time: 2m
        alertname: AbreastTalksNotStored
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a holds talks in memory. Mend the database before any restart.}

  - name: a language model that stumbles once raises nothing
    interval: 15s
    input_series:
      - {series: 'abreast_llm_up{instance="a", model="m"}', values: 1 1 0x40}
      - {series: 'abreast_llm_up{instance="b", model="m"}', values: 1x8 0 1x32}
      - {series: 'abreast_llm_fallbacks_total{instance="a", reason="timeout"}', values: 0+5x40}
      - {series: 'abreast_llm_fallbacks_total{instance="b", reason="nonsense"}', values: 0+1x40}
      - {series: 'abreast_llm_fallbacks_total{instance="c", reason="nonsense"}', values: 0x20 3x19}
    alert_rule_test:
      - eval_time: 3m
        alertname: AbreastLanguageModelDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, model: m}
            exp_annotations: {summary: a translates without m. Its log says why.}
      - eval_time: 10m
        alertname: AbreastLanguageModelFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: "On b, segments keep going without the language model."}

  - name: a client's own mistakes and one burst raise nothing
    interval: 15s
    input_series:
      - {series: 'abreast_errors_total{instance="a", code="overloaded"}', values: 0+1x40}
      - {series: 'abreast_errors_total{instance="a", code="internal_error"}', values: 0x3 1x36}
      - {series: 'abreast_errors_total{instance="b", code="overloaded"}', values: 0x10 50x29}
      - {series: 'abreast_errors_total{instance="b", code="rate_limited"}', values: 0+9x40}
      - {series: 'abreast_errors_total{instance="b", code="internal_error"}', values: 0x40}
    alert_rule_test:
      - eval_time: 3m
        alertname: AbreastRefusingWork
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a keeps turning clients away.}
      - eval_time: 3m
        alertname: AbreastInternalErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: A stream or request failed on a. Its log has the cause.}
      - {eval_time: 10m, alertname: AbreastInternalErrors}
