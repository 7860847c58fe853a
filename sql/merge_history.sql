-- History tables, SCD2 and satellites.
CREATE SCHEMA merge_history;
SET search_path = merge_history, incremental_load;
\set ECHO none
\i sql/include/merge.sql
\set ECHO all

CREATE TABLE staging (id int, city text);

-- A closed version stays as it was, NULLs included. Surrogates are made anew; other columns carry.
CREATE TABLE dim (sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id int, city text,
                  remark text DEFAULT 'none', dbt_from timestamptz, valid_to timestamptz);
CREATE UNIQUE INDEX ON dim (id) WHERE valid_to IS NULL;
CREATE UNIQUE INDEX ON dim (city) WHERE valid_to IS NULL;
\set scd2 'key => ''{id}'', history => ''scd2'', on_missing => ''delete'', '
\set scd2 :scd2 'column_names => ''{"valid_from": "dbt_from"}'''
SELECT feed($$(1, NULL), (2, 'Rome')$$, 'dim', :'scd2' || $$, as_of => '2025-01-01'$$);
UPDATE dim SET remark = 'by hand' WHERE id = 1;
SELECT feed($$(1, 'Oslo')$$, 'dim', :'scd2' || $$, as_of => '2025-02-01'$$);
-- A period cannot be empty, nor begin before the key was closed. Other keys may be older.
SELECT feed($$(1, 'Bern')$$, 'dim', :'scd2' || $$, as_of => '2025-02-01'$$);
SELECT feed($$(1, 'Oslo'), (2, 'Rome')$$, 'dim', :'scd2' || $$, as_of => '2025-01-15'$$);
SELECT feed($$(1, 'Oslo'), (3, 'Riga')$$, 'dim', :'scd2' || $$, as_of => '2025-01-15'$$);
SELECT feed($$(1, 'Bern')$$, 'dim', :'scd2' || $$, as_of => 'infinity'$$);
SELECT feed($$(1, 'Riga'), (2, 'Rome'), (3, 'Oslo')$$, 'dim', :'scd2' || $$, as_of => '2025-03-01'$$);
SELECT id, city, remark, dbt_from::date, valid_to::date FROM dim ORDER BY id, dbt_from;

-- Loads in one transaction get a period each.
BEGIN;
SELECT feed($$(1, 'a')$$, 'dim', :'scd2');
SELECT feed($$(1, 'b')$$, 'dim', :'scd2');
SELECT feed($$(1, 'c')$$, 'dim', :'scd2');
COMMIT;
SELECT city, dbt_from < valid_to, valid_to = lead(dbt_from) OVER (ORDER BY dbt_from)
FROM dim WHERE id = 1 ORDER BY dbt_from;

-- A clock that was set back a little does not stop a load. A version in the future does.
UPDATE dim SET dbt_from = clock_timestamp() + '50 s' WHERE city = 'c';
SELECT feed($$(1, 'd')$$, 'dim', :'scd2');
SELECT valid_to > dbt_from FROM dim WHERE city = 'c';
SELECT feed($$(1, 'e')$$, 'dim', :'scd2' || $$, as_of => '2999-01-01'$$);
SELECT feed($$(1, 'f')$$, 'dim', :'scd2');

-- A satellite is only inserted into. Its default key leaves out loaded_at.
CREATE TABLE sat (id int, city text, loaded_at timestamptz, is_deleted boolean,
                  PRIMARY KEY (id, loaded_at));
\set sat 'history => ''satellite'', on_missing => ''delete'', as_of => '
SELECT feed($$(1, 'Oslo'), (2, 'Rome')$$, 'sat', :'sat' || $$'2025-01-01'$$);
SELECT feed($$(1, 'Bern')$$, 'sat', :'sat' || $$'2025-01-02'$$);
SELECT feed($$(1, 'Bern')$$, 'sat', :'sat' || $$'2025-01-03'$$);
SELECT feed($$(1, 'Oslo'), (2, 'Rome')$$, 'sat', :'sat' || $$'2025-01-04'$$);
-- A scope looks at current versions only, and so does a share.
CREATE VIEW bern AS SELECT 'Bern'::text AS city;
SELECT feed('', 'sat', :'sat' || $$'2025-01-05', scope => 'bern'$$);
SELECT feed($$(1, 'Oslo')$$, 'sat', :'sat' || $$'2025-01-05', max_deletes => '49%'$$);
SELECT id, city, loaded_at::date, is_deleted, xmax FROM sat ORDER BY id, loaded_at;

-- A history table is made on first use, and follows the target's columns.
CREATE TABLE plain (id int PRIMARY KEY, city text, deleted_at timestamptz);
\set table 'history => ''table'', on_missing => ''mark'', as_of => '
SELECT feed($$(1, 'Oslo'), (2, 'Rome')$$, 'plain', :'table' || $$'2025-01-01'$$);
SELECT feed($$(1, 'Bern')$$, 'plain', :'table' || $$'2025-01-02'$$);
SELECT feed($$(1, 'Riga')$$, 'plain', :'table' || $$'2025-01-02'$$);
ALTER TABLE plain ADD zip text DEFAULT '0';
SELECT feed($$(1, 'Riga'), (2, 'Rome')$$, 'plain', :'table' || $$'2025-01-03'$$);
SELECT * FROM plain_history ORDER BY valid_to, id;

-- Names that are taken.
CREATE TABLE audit (id int PRIMARY KEY, city text, action text);
CREATE TABLE audit_history (note text);
SELECT merged('staging', 'audit', $$history => 'table'$$);
SELECT merged('staging', 'audit', $$history => 'table', column_names => '{"action": "why"}'$$);
SELECT merged('staging', 'audit', $$history => 'satellite'$$);

-- A key cannot return before it went.
CREATE TABLE guest (id int PRIMARY KEY);
CREATE TABLE guest_in (id int);
INSERT INTO guest VALUES (1);
SELECT deleted FROM incremental_load.merge('guest_in', 'guest', on_missing => 'delete', history => 'table',
                                           force => true, as_of => '2022-01-01');
INSERT INTO guest_in VALUES (1);
SELECT inserted FROM incremental_load.merge('guest_in', 'guest', history => 'table', as_of => '2021-01-01');
SELECT inserted FROM incremental_load.merge('guest_in', 'guest', history => 'table', as_of => '2023-01-01');

SET client_min_messages = warning;
DROP SCHEMA merge_history CASCADE;
