{# The config `indexes`. dbt names an index by a hash that includes the time, so it would add another
   on each run. These names are hashes too, but of the definition alone. #}

{% macro wanted_indexes(relation) %}
  {% set indexes = {} %}
  {% for given in config.get('indexes') or [] %}
    {% set index = adapter.parse_index(given) %}
    {% set definition = ('using ' ~ index.type if index.type else '')
        ~ ' (' ~ index.columns | join(', ') ~ ')' %}
    {% set name = local_md5(relation.identifier ~ ' ' ~ index.unique ~ definition) %}
    {% do indexes.update({name: 'create ' ~ ('unique ' if index.unique else '')
        ~ 'index "' ~ name ~ '" on ' ~ relation ~ ' ' ~ definition}) %}
  {% endfor %}
  {{ return(indexes) }}
{% endmacro %}


{# The load's own indexes, and those of hooks, have other names. #}
{% macro configured_index_names(relation) %}
  {% set names_sql %}
    select relname::text
    from pg_catalog.pg_index join pg_catalog.pg_class c on c.oid = indexrelid
    where indrelid = {{ incremental_load.name_literal(relation) }}::regclass
      and relname ~ '^[0-9a-f]{32}$'
  {% endset %}
  {{ return(run_query(names_sql).columns[0].values() | list) }}
{% endmacro %}


{# Under --full-refresh all go, since a unique one may refuse a state between two updates. #}
{% macro drop_unwanted_indexes(relation) %}
  {% set wanted = {} if should_full_refresh() else incremental_load.wanted_indexes(relation) %}
  {% for name in incremental_load.configured_index_names(relation) if name not in wanted %}
    {% do run_query(get_drop_index_sql(relation, name)) %}
  {% endfor %}
{% endmacro %}


{# CREATE INDEX IF NOT EXISTS would lock the table on every run. #}
{% macro create_missing_indexes(relation) %}
  {% set present = incremental_load.configured_index_names(relation) %}
  {% for name, create_sql in incremental_load.wanted_indexes(relation).items()
      if name not in present %}
    {% do run_query(create_sql) %}
  {% endfor %}
{% endmacro %}
