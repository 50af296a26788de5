{# From rows to the counts of each feature's bins. A fit takes two reads, and the count one of each table.

   `rows` has rules.features as sm_x1... The step `name` has a row for each group, feature and row of the binning, empty
   ones too: the groups, sm_feature, feature, slot (the row's number), bin, kind, lower, upper, value, type, expression,
   added (the binning lacks this missing or unseen row), the measures (with `squares` also their _q), and the group's
   all_<measure> (under weights also all_<measure>_q) and excluded. Monotone bins also have sm_merged.

   A `reference` is {rows, sample}, labelled like the source and with those of its groups that both share. The bins are
   then fitted on it, and its counts are reference_<measure> and all_reference_<measure>.
   With `fit`, also {rows, sample}, they are fitted on those rows of the source. Bins that are fitted are each of
   rules.segments' own, which takes a further read of the source's keys.

   In a sample with `unlabelled`, rows without an outcome are cut into bins too, and counted as the measure n.
   With `points` (see has_points()) each row has sm_points, which an added one takes from its feature's lowest. #}
{% macro bin_counts(name, rows, sample, rules, reference=none, squares=false, fit=none, points=false) %}
{% set stored = none if rules.binning is none
    else sqlmetrics.stored_binning(
        rules.binning, sample, rules.features, rules.categorical, payloads={'points': 'number'} if points else {},
        bins=rules.bins
    ) %}
{% set sides = [] %}
{% for side in [{'rows': rows, 'sample': sample}] + ([] if reference is none else [reference]) %}
{% set fields = sqlmetrics.fields(
    side.sample, rules.features, rules.categorical, stored={} if stored is none else stored.features
) %}
{% set features = name ~ ('_source' if loop.first else '_reference') ~ '_features' %}
{% do sides.append({'rows': side.rows, 'sample': side.sample, 'fields': fields, 'features': features}) %}
{{ sqlmetrics.feature_list(features, side.rows, fields) }}
{% endfor %}
{% set base = sides[-1] if fit is none else dict(sides[0], rows=fit.rows, sample=fit.sample) %}
{% set bins, recuts = name ~ '_bins', sqlmetrics.recuts(rules, stored) %}
{% set segments = rules.segments if stored is none or recuts else [] %}
{% if segments %}
-- The segments, each of which gets bins of its own
sm_segments AS (
    SELECT DISTINCT {{ segments | join(', ') }}
    FROM {{ rows }}
),
{% endif %}
{% if stored is none %}
{{ sqlmetrics.fitted_bins(
    bins, base.rows, base.sample, rules=rules, fields=base.fields, features=base.features, unguarded=true
) }}
{% elif recuts %}
{{ sqlmetrics.recut_bins(bins, base, rules, stored=stored, features=sides[0].features) }}
{% elif points %}
{{ sqlmetrics.bins_with_points(bins, stored, sides[0].features) }}
{% else %}
{{ sqlmetrics.stored_bins(bins, stored, sides[0].features) }}
{% endif %}
{% set how = sqlmetrics.counting_needs(sides, rules, dict(stored, in_hand=false) if recuts else stored, segments) %}
{% set from_fit = stored is none and fit is none and rules.counted
    and not (base.sample.groups or (squares and sample.weight)) %}
{% if sqlmetrics.engine().own_plans or sqlmetrics.engine().postgres_plans or (from_fit and reference is none) %}
{{ sqlmetrics.joined_counts(name, bins, sides, how, squares=squares, from_fit=from_fit) }}
{% else %}
{% call sqlmetrics.apart(name) %}
{{ sqlmetrics.stacked_counts(name, bins, sides, how) }}
{% endcall %}
{% endif %}
{% endmacro %}


{# Whether a binning may be a scorecard. DuckDB can look for the column in a table that is not in hand. Bins that are
   cut again have no points. #}
{% macro has_points(binning, bins) %}
    {% if binning is none or (bins is mapping and bins) %}
        {{ return(false) }}
    {% endif %}
    {% set rows = sqlmetrics.stored_rows(binning) %}
    {{ return(sqlmetrics.engine().reflects_types if rows is none else rows | length > 0 and 'points' in rows[0]) }}
{% endmacro %}


{# stored_bins() with sm_points. #}
{% macro bins_with_points(name, stored, features) %}
{% set widened %}(FROM {{ stored.table }} UNION ALL BY NAME SELECT NULL AS points WHERE FALSE){% endset %}
{{ sqlmetrics.stored_bins(name ~ '_stored', dict(stored, table=widened), features) }}
-- A value that no bin holds gets its feature's lowest points
{{ name }} AS {{ sqlmetrics.engine().once }}(
    SELECT sm_feature, slot, bin, kind, lower, upper, value, type, sm_added, sm_by_meaning,
        CASE WHEN sm_added = 1 THEN min(points) {{ sqlmetrics.over(['sm_feature']) }} ELSE points END AS sm_points
    FROM {{ name }}_stored
),
{% endmacro %}


{# Whether a row takes part in a fit or a count. #}
{% macro takes_part(sample) -%}
    {%- if not sample.get('unlabelled') -%}
        sm_bad IS NOT NULL
    {%- else -%}
        {{ 'sm_weight <> 0' if sample.weight else 'TRUE' }}
    {%- endif -%}
{%- endmacro %}


{# The measures() of a fit or a count. #}
{% macro tallies(sample, squares=false, unguarded=false) %}
    {% set sums = sqlmetrics.measures(sample, squares, unguarded) %}
    {% if sample.get('unlabelled') %}
        {% do sums.update({'n': 'coalesce(sum(sm_weight), 0)' if sample.weight else sqlmetrics.double('count(*)')}) %}
        {% if sample.weight and squares %}
            {% do sums.update({'n_q': sums.n if sample.counts else 'coalesce(sum(sm_weight * sm_weight), 0)'}) %}
        {% endif %}
    {% endif %}
    {{ return(sums) }}
{% endmacro %}


{# The lookup_needs() of a count. `carried` are further columns of the bins. `few_edges`: no number has over 9
   edges, nor an exact value beside any other row. #}
{% macro counting_needs(sides, rules, stored, segments) %}
    {% set fields = sides[0].fields + (sides[1].fields if sides | length > 1 else []) %}
    {% set unlike, sizes, fractional = [], [1], [] %}
    {% set in_hand = stored is not none and stored.in_hand %}
    {% if in_hand %}
        {% for field in fields %}
            {% if field.holds is none or field.holds != field.stored.type
                or (field.worded and field.holds != 'boolean' and field.stored.by_meaning) %}
                {% do unlike.append(field.name) %}
            {% endif %}
            {% do sizes.append(field.stored.ranges | length) %}
            {% for row in field.stored.rows if row.kind == 'special' and row.number and row.number % 1 != 0 %}
                {% do fractional.append(row) %}
            {% endfor %}
        {% endfor %}
    {% elif stored is none and sides | length > 1 %}
        {% for field in sides[0].fields %}
            {% set other = sides[1].fields[loop.index0] %}
            {% if field.holds is none or field.holds != other.holds or field.worded != other.worded %}
                {% do unlike.append(field.name) %}
            {% endif %}
        {% endfor %}
    {% endif %}
    {% set alike = (stored is none or in_hand) and not unlike
        and (sides | length == 1 or sides[0].sample.types | length > 0 or not sqlmetrics.engine().reflects_types) %}
    {% set most = rules.most if stored is none else sizes | max if in_hand else 1000 %}
    {% set needs = sqlmetrics.lookup_needs(
        fields, alike, most_edges=most - 1,
        fractional=rules.fractional if stored is none else fractional | length > 0 or not in_hand
    ) %}
    {{ return(dict(
        needs,
        segments=segments,
        carried=['sm_merged'] if stored is none and rules.method == 'monotone'
            else ['sm_points'] if stored is not none and stored.payloads else [],
        few_edges=stored is none and alike and most <= 10 and not rules.special
    )) }}
{% endmacro %}


{# The columns of bin_counts() that describe a row of `bins`, beside its feature_list(). #}
{% macro counted_bin(bins) -%}
    {{ sqlmetrics.taken(['sm_feature', 'slot'], bins) }}feature, expression, bin, kind, lower, upper, value,
        coalesce(type, sm_type) AS type,
        sm_added = 1 AS added
{%- endmacro %}


{# bin_counts() as joins to each group's totals. With `from_fit`, the last side's counts are those that the fit took. #}
{% macro joined_counts(name, bins, sides, how, squares, from_fit) %}
{% set sample = sides[0].sample %}
{% set sums = sqlmetrics.tallies(sample, squares, unguarded=true) %}
{% set all_sums = sqlmetrics.tallies(sample, squares=true) %}
{% for side in sides %}
{% if not (from_fit and loop.last) %}
{{ sqlmetrics.scanned_counts(name ~ '_tallies' ~ loop.index, bins, side, how=how, sums=sums) }}
{% endif %}
-- The totals of the {{ 'source' if loop.first else 'reference' }}
{{ name }}_totals{{ loop.index }} AS (
    SELECT {{ sqlmetrics.leading(side.sample.groups) }}count(*) - count(sm_bad) AS excluded,
        {% for column, sum in all_sums.items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ side.rows }}{{ sqlmetrics.group_by(side.sample.groups) }}
),
{% endfor %}
-- Every row of the binning in every group, with its counts and the totals
{{ name }}_joined AS (
    SELECT {{ sqlmetrics.taken(sample.groups, 't1') }}{{ sqlmetrics.counted_bin('b') }},
        {{ sqlmetrics.leading(how.carried) }}
        {% for side in sides %}
        {% set prefix, totals = '' if loop.first else 'reference_', 't' ~ loop.index %}
        {% set counts = 'b' if from_fit and loop.last else 'c' ~ loop.index %}
        {% for column in all_sums %}
        {% if column in sums %}
        coalesce({{ counts }}.{{ column }}, 0) AS {{ prefix }}{{ column }},
        {% endif %}
        coalesce({{ totals }}.{{ column }}, 0) AS all_{{ prefix }}{{ column }},
        {% endfor %}
        {% endfor %}
        t1.excluded AS excluded
    FROM {{ name }}_totals1 AS t1
    {% if how.segments %}
    JOIN {{ bins }} AS b ON {{ sqlmetrics.same_keys(how.segments, 'b', 't1') }}
    {% else %}
    CROSS JOIN {{ bins }} AS b
    {% endif %}
    JOIN {{ sides[0].features }} AS f ON f.sm_feature = b.sm_feature
    {% for side in sides %}
    {% set counts = 'c' ~ loop.index %}
    {% if not loop.first %}
    LEFT JOIN {{ name }}_totals2 AS t2 ON {{ sqlmetrics.same_keys(side.sample.groups, 't2', 't1') }}
    {% endif %}
    {% if not (from_fit and loop.last) %}
    LEFT JOIN {{ name }}_tallies{{ loop.index }} AS {{ counts }}
        ON {{ counts }}.sm_feature = b.sm_feature AND {{ counts }}.slot = b.slot
        {% for key in side.sample.groups %}
        AND {{ sqlmetrics.same_keys([key], counts, 't1') }}
        {% endfor %}
    {% endif %}
    {% endfor %}
),
{% set seen = [] %}
{% for prefix in ['', 'reference_'][:sides | length] %}
    {% for column in (['bads', 'goods'] if sample.label and 'n' not in sums else ['n']) %}
        {% do seen.append(prefix ~ column) %}
    {% endfor %}
{% endfor %}
{% set agree -%}
    abs(sm_seen{% for column in seen %} - all_{{ column }}{% endfor %}) <= sm_seen * {{ sqlmetrics.size_margin() }}
{%- endset %}
-- What the bins of a feature hold together
{{ name }}_summed AS (
    SELECT *, sum({{ seen | join(' + ') }}) {{ sqlmetrics.over(['sm_feature'] + sample.groups) }} AS sm_seen
    FROM {{ name }}_joined
),
-- The counts, provided that every read saw the same rows
{{ name }} AS (
    SELECT *
    FROM {{ name }}_summed
    WHERE {{ sqlmetrics.same_rows(agree, 'sm_seen') }}
),
{% endmacro %}
