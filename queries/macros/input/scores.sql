{# A score as a number. `score` is its SQL; special codes and rating grades come from the sample. #}

{# The grades that stand for a score, safest first: those given, else an ordered category's own. #}
{% macro score_grades(sample, score) %}
    {% set own = sqlmetrics.category_order(sample, score) %}
    {{ return((sample.grades or sqlmetrics.codes(own)) if own else sample.grades) }}
{% endmacro %}


{# The grades that match by their number, each with its place. Two of one number, as 1.1 and 1.10, go by spelling. #}
{% macro numbered_grades(grades) %}
    {% set found = [] %}
    {% for grade in grades %}
        {% set alike = grades | selectattr('number', 'equalto', grade.number) | list %}
        {% if grade.number is not none and alike | length == 1 %}
            {% do found.append({'text': grade.text, 'number': grade.number, 'place': loop.index}) %}
        {% endif %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}


{% macro are_numbers(grades) %}
    {{ return(grades | length > 0 and sqlmetrics.numbered_grades(grades) | length == grades | length) }}
{% endmacro %}


{# A grade's place among `grades` from 1, or NULL if it is missing. Any other value is an error. #}
{% macro grade_place(value, type, grades, called, otherwise='', remedy='Add it, or filter those rows out.') -%}
    {%- set names = grades | map(attribute='text') | list -%}
    {%- if names | map('trim') | map('lower') | unique(case_sensitive=true) | list | length < grades | length -%}
        {{ sqlmetrics.refuse('grades names a grade twice: ' ~ names | join(', ')
            ~ '. Give each once; letter case is ignored.') }}
    {%- endif -%}
    {%- set is_number = type == 'boolean' or type in sqlmetrics.number_types() -%}
    {%- set numbered, folded = sqlmetrics.numbered_grades(grades), sqlmetrics.label_text(value) -%}
    {%- set texts = [] -%}
    {%- for grade in grades -%}
        {%- do texts.append(sqlmetrics.code_text(grade)) -%}
    {%- endfor -%}
    {%- set unknown -%}
        {{ called }} || ' has the value "' || {{ sqlmetrics.text(value) }} || '",'
                || ' which is not among the grades. {{ remedy }}'
    {%- endset -%}
        CASE
            {% for grade in numbered if is_number %}
            WHEN {{ sqlmetrics.label_in(value, type, [grade]) }} THEN {{ grade.place }}
            {% endfor %}
            {% for grade in numbered if type is none %}
            WHEN {{ sqlmetrics.label_number(value) }} = {{ sqlmetrics.code_numbers([grade], type, value) }}
            THEN {{ grade.place }}
            {% endfor %}
            WHEN {{ value }} IS NOT NULL THEN coalesce(
                {% if not is_number %}
                CASE {{ sqlmetrics.text(value) }}
                    {% for grade in grades %}
                    WHEN {{ sqlmetrics.literal(grade.text) }} THEN {{ loop.index }}
                    {% endfor %}
                END,
                {% endif %}
                {{ sqlmetrics.picked(folded, texts, range(1, grades | length + 1) | list) }},
                {% if numbered and not is_number %}
                CASE {{ sqlmetrics.meant_number(sqlmetrics.text(value)) }}
                    {% for grade in numbered %}
                    WHEN {{ sqlmetrics.code_numbers([grade], 'text', value) }} THEN {{ grade.place }}
                    {% endfor %}
                END,
                {% endif %}
                CASE WHEN {{ otherwise }}NOT {{ sqlmetrics.is_marker(folded) }}
                    THEN {{ sqlmetrics.fail(unknown) }} END
            )
        END
{%- endmacro %}


{# In its own type, so that large integers stay distinct. Text would sort wrongly, so it is refused. #}
{% macro score_value(sample, score) -%}
    {%- set type, grades = sqlmetrics.type_of(sample, score), sqlmetrics.score_grades(sample, score) -%}
    {%- set value %}({{ score }}){% endset -%}
    {%- set called %}'score ' || {{ sqlmetrics.called(score) }}{% endset -%}
    {%- if grades -%}
        {%- if sample.higher_is == 'good' -%}
            {{ sqlmetrics.refuse('grades run from the safest to the riskiest, so higher_is cannot be "good". '
                ~ 'Give grades in that order, and leave higher_is out.') }}
        {%- endif -%}
        {%- set ordinary -%}
            {% if sample.special %}NOT {{ sqlmetrics.label_in(value, type, sample.special) }} AND {% endif %}
        {%- endset -%}
        {{ sqlmetrics.grade_place(value, type, grades, called=called, otherwise=ordinary) }}
    {%- elif type is none and sqlmetrics.engine().reflects_types -%}
        {%- set no_number -%}
            {{ called }} || ' is ' || typeof({{ value }})
                || ', such as ' || coalesce(CAST({{ value }} AS VARCHAR), 'NULL')
                || '. Cast it to a number, or give its grades.'
        {%- endset -%}
        CASE
            WHEN {{ sqlmetrics.spell('is_number', value) }} THEN {{ value }}
            ELSE {{ sqlmetrics.fail(no_number) }}
        END
    {%- elif type is not none and type not in sqlmetrics.number_types() -%}
        {{ sqlmetrics.refuse('score ' ~ score ~ ' is ' ~ type
            ~ ', not a number. Cast it to a number, or give its grades.') }}
    {%- elif type == 'empty' -%}
        {{ sqlmetrics.double(value) }}
    {%- elif type is none -%}
        {{ sqlmetrics.spell('only_number', value) }}
    {%- else -%}
        {{ value }}{{ ' + 0' if not sqlmetrics.engine().reflects_types }}
    {%- endif -%}
{%- endmacro %}


{# Whether a row has a score: not missing, and no special code. #}
{% macro has_score(sample, score) -%}
    {%- set type, grades = sqlmetrics.type_of(sample, score), sqlmetrics.score_grades(sample, score) -%}
    {%- set value %}({{ score }}){% endset -%}
    {%- if sample.special and not grades -%}
        NOT {{ sqlmetrics.label_in(value, type, sample.special) }}
    {%- elif grades -%}
        {{ sqlmetrics.has_grade(value, type, grades, sample.special) }}
    {%- elif type is none and sqlmetrics.engine().reflects_types -%}
        CASE
            WHEN typeof({{ value }}) IN ('FLOAT', 'DOUBLE') THEN {{ sqlmetrics.has_number(value, type) }}
            ELSE {{ value }} IS NOT NULL
        END
    {%- else -%}
        {{ sqlmetrics.has_number(value, type) }}
    {%- endif -%}
{%- endmacro %}


{# Whether a value is neither missing nor one of the `special` codes. A marker that is among the grades is a grade. #}
{% macro has_grade(value, type, grades, special) -%}
    {%- set named = grades | map(attribute='text') | map('trim') | map('lower') | list -%}
    {%- set markers = sqlmetrics.missing_markers() | reject('in', named) | list -%}
    {%- if special -%}
        NOT coalesce({{ sqlmetrics.label_in(value, type, special) }}, FALSE) AND
    {% endif -%}
    {%- if type in sqlmetrics.number_types() -%}
        {{ sqlmetrics.has_number(value, type) }}
    {%- else -%}
        CASE
            {% if sqlmetrics.engine().is_trimmed %}
            WHEN {{ sqlmetrics.is_plain_word(sqlmetrics.text(value)) }} THEN TRUE
            {% endif %}
            WHEN {{ value }} IS NULL THEN FALSE
            ELSE NOT {{ sqlmetrics.spell('among', sqlmetrics.label_text(value), sqlmetrics.literals(markers)) }}
        END
    {%- endif -%}
{%- endmacro %}


{% macro riskiest_first(sample, column) -%}
    {{ column }} {{ 'DESC' if sample.higher_is == 'bad' else 'ASC' }}
{%- endmacro %}


{# rows() for one score, whose direction is checked. #}
{% macro scored_rows(name, sample, score, columns=[], more='') %}
{{ sqlmetrics.check_choice('higher_is', sample.higher_is, ['bad', 'good']) -}}
{% for code in sample.special if code.feature is not none %}
    {{ sqlmetrics.refuse('special names "' ~ code.feature
        ~ '", but there is only the score. Give its codes as a list.') }}
{% endfor %}
{{ sqlmetrics.rows(name, sample, score, columns=columns, more=more) -}}
{% endmacro %}


{# A cut-off that a user typed, as a double. With grades it is a grade, and this is its place among them. #}
{% macro cutoff_number(sample, score, cutoff) -%}
    {%- set grades, code = sqlmetrics.score_grades(sample, score), sqlmetrics.codes(cutoff) -%}
    {%- if code | length != 1 -%}
        {{ sqlmetrics.refuse('the cut-off has ' ~ code | length ~ ' values. Give one.') }}
    {%- elif grades -%}
        {%- set places, meant = [], code[0].number -%}
        {%- for grade in grades -%}
            {%- if grade.text | trim | lower == code[0].text | trim | lower -%}
                {%- do places.append(loop.index) -%}
            {%- endif -%}
        {%- endfor -%}
        {%- for grade in sqlmetrics.numbered_grades(grades) if grade.number == meant -%}
            {%- do places.append(grade.place) -%}
        {%- endfor -%}
        {%- if not places -%}
            {{ sqlmetrics.refuse('the cut-off "' ~ code[0].text
                ~ '" is not among the grades. Give the safest grade that is rejected.') }}
        {%- elif not sqlmetrics.are_numbers(grades) and meant is not none and meant != places[0]
            and (cutoff is not string or code[0].text | trim | lower != grades[places[0] - 1].text | trim | lower) -%}
            {{ sqlmetrics.refuse('the cut-off ' ~ code[0].text
                ~ ' could be a grade or a place among the grades. Give the grade as text, as grades spells it.') }}
        {%- endif -%}
        {{ sqlmetrics.number(places[0]) }}
    {%- elif code[0].number is none -%}
        {{ sqlmetrics.refuse('the cut-off is "' ~ code[0].text ~ '". Give a number, or a grade with grades.') }}
    {%- else -%}
        {{ sqlmetrics.number(code[0].number) }}
    {%- endif -%}
{%- endmacro %}


{# The same at the precision of the score, for comparing with it. `value` is a column of the score's own type. #}
{% macro typed_cutoff(sample, score, cutoff, value='low') -%}
    {%- set number = sqlmetrics.cutoff_number(sample, score, cutoff) -%}
    {{ sqlmetrics.at_precision(number, sqlmetrics.type_of(sample, score), value) }}
{%- endmacro %}


{# A cut-off as a result gives it. Where the grades are numbers it is the grade itself, and can be given back. #}
{% macro shown_cutoff(cutoff, grades) -%}
    {%- if sqlmetrics.are_numbers(grades) -%}
        CASE {{ cutoff }}
            {% for grade in grades %}
            WHEN {{ loop.index }} THEN {{ sqlmetrics.number(grade.number) }}
            {% endfor %}
        END
    {%- else -%}
        {{ cutoff }}
    {%- endif -%}
{%- endmacro %}


{# The grade at a place among `grades`. #}
{% macro grade_name(place, grades) -%}
        CASE {{ place }}
            {% for grade in grades %}
            WHEN {{ loop.index }} THEN {{ sqlmetrics.literal(grade.text) }}
            {% endfor %}
        END
{%- endmacro %}


{# Continues a select list with that grade, if the score has grades. #}
{% macro grade_column(place, grades, name='grade') -%}
    {%- if grades -%}
        ,
        {{ sqlmetrics.grade_name(place, grades) }} AS {{ name }}
    {%- endif -%}
{%- endmacro %}
