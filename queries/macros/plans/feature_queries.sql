{# The steps that woe() and iv(), and psi() and psi_bins(), have in common. Both end in sm_parts, a divergence(). #}

{% macro evidence_steps(given, sample) %}
{% set features = sqlmetrics.features_of(given) %}
{% if not sample.label %}
{{ sqlmetrics.refuse('label is missing. Name the column that says which rows are bad.') }}
{% endif %}
{{ sqlmetrics.rows('sm_rows', sample, columns=features) -}}
{{ sqlmetrics.bin_counts('sm_counts', 'sm_rows', sqlmetrics.changed(sample, unchecked='sm_rows' if sqlmetrics.has_spellings(sample) else 'sm_rows_read'), sqlmetrics.bin_rules(given, features)) -}}
{{ sqlmetrics.divergence('sm_parts', 'sm_counts', sample, 'goods', 'bads', given.zero_count) -}}
{% endmacro %}


{# The source's sample in psi(): grouped by `within`, `by` and then the period, which a result calls period. #}
{% macro drift_sample(given) %}
    {% set by = sqlmetrics.as_list(given.within) + sqlmetrics.as_list(given.by) %}
    {% set sample = sqlmetrics.sample(given, by=by) %}
    {% if given.period is none %}
        {{ sqlmetrics.refuse('every cuts a date into periods. Name that date with period.') if given.every is not none }}
        {{ return(sample) }}
    {% endif %}
    {{ return(sqlmetrics.changed(sample, groups=sample.groups + ['period'])) }}
{% endmacro %}


{% macro drift_steps(given, sample) %}
{% set features, period = sqlmetrics.features_of(given), given.period %}
{% set reference = sqlmetrics.sample(given, 'reference', by=given.within) %}
{% set dated = '' if period is none else sqlmetrics.period_of(sample, period, sqlmetrics.group_value(sample, period), given.every, given.time_zone) ~ ' AS period,' %}
{{ sqlmetrics.rows('sm_rows', sample, columns=features, more=dated) -}}
{{ sqlmetrics.rows('sm_reference', reference, columns=features) -}}
{{ sqlmetrics.bin_counts('sm_counts', 'sm_rows', sample, sqlmetrics.bin_rules(given, features), {'rows': 'sm_reference', 'sample': reference}) -}}
{{ sqlmetrics.divergence('sm_parts', 'sm_counts', sample, 'n', 'reference_n', given.zero_count) -}}
{% endmacro %}


{# The sort keys for the period, if there is one. #}
{% macro period_order(given, sample) %}
    {{ return([] if given.period is none else [(sqlmetrics.sort_key(sample, given.period, 'sm_result.period') if given.every is none else 'period') ~ ' NULLS LAST']) }}
{% endmacro %}
