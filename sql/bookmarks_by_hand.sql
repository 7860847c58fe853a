-- A load written by hand, from a bookmark, a driver table and merge, through random changes,
-- beside the automatic load of the same query.
CREATE SCHEMA by_hand;
SET search_path = by_hand, incremental_load;
CREATE TABLE orders (id int PRIMARY KEY, region text);
CREATE TABLE order_line (order_id int, amount numeric);
CREATE VIEW query AS
    SELECT region, count(*) AS lines, sum(amount) AS total
    FROM orders JOIN order_line ON order_id = id GROUP BY region;

CREATE TABLE by_hand (LIKE query);
CREATE TABLE driver (region text);
CREATE VIEW staging AS
    SELECT * FROM query q
    WHERE EXISTS (SELECT FROM driver d WHERE d.region IS NOT DISTINCT FROM q.region);
SELECT create_bookmark('by_hand', '{orders, order_line}');
SELECT FROM create_load('automatic', 'TABLE query');

CREATE FUNCTION load_by_hand() RETURNS SETOF load_result LANGUAGE plpgsql AS $$ BEGIN
    IF (SELECT needs_full FROM advance_bookmark('by_hand')) THEN
        RETURN QUERY SELECT * FROM merge('query', 'by_hand', key => '{region}',
                                         on_missing => 'delete', force => true);
        RETURN;
    END IF;
    DELETE FROM driver;
    -- An order that has gone or moved is among the changes of orders, with its old region.
    INSERT INTO driver
    SELECT (data).region FROM changes('by_hand', NULL::orders)
    UNION
    SELECT region FROM changes('by_hand', NULL::order_line) JOIN orders ON id = (data).order_id;
    RETURN QUERY SELECT * FROM merge('staging', 'by_hand', key => '{region}', scope => 'driver',
                                     on_missing => 'delete');
END $$;

CREATE FUNCTION pick(choices int) RETURNS int RETURN floor(random() * choices);
CREATE FUNCTION change_something() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    some_order int = pick(40);
    some_region text = nullif('region ' || pick(12), 'region 0');
BEGIN
    CASE pick(8)
    WHEN 0, 1 THEN
        INSERT INTO orders VALUES (some_order, some_region)
        ON CONFLICT (id) DO UPDATE SET region = excluded.region;
    WHEN 2 THEN DELETE FROM orders WHERE id = some_order;
    WHEN 3, 4 THEN INSERT INTO order_line VALUES (some_order, nullif(pick(20), 0));
    WHEN 5 THEN UPDATE order_line SET amount = amount + 1 WHERE order_id = some_order;
    WHEN 6 THEN UPDATE order_line SET order_id = pick(40) WHERE order_id = some_order;
    WHEN 7 THEN DELETE FROM order_line WHERE order_id = some_order;
    END CASE;
END $$;

CREATE TABLE results (LIKE load_result);
DO $$ BEGIN
    PERFORM setseed(0.5);
    FOR round IN 1..200 LOOP
        IF round % 70 = 0 THEN TRUNCATE order_line; END IF;
        PERFORM change_something() FROM generate_series(1, pick(10));
        COMMIT;
        INSERT INTO results SELECT * FROM load_by_hand();
        ASSERT NOT EXISTS ((TABLE by_hand EXCEPT ALL TABLE query)
                           UNION ALL (TABLE query EXCEPT ALL TABLE by_hand)),
               format('the target differs from its query in round %s', round);
        PERFORM run('automatic');
        ASSERT NOT EXISTS ((TABLE by_hand EXCEPT ALL TABLE automatic)
                           UNION ALL (TABLE automatic EXCEPT ALL TABLE by_hand)),
               format('the target differs from the automatic load in round %s', round);
        IF pick(5) = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
    END LOOP;
END $$;
SELECT sum(inserted) > 10 AS inserts, sum(updated) > 10 AS updates, sum(deleted) > 10 AS deletes
FROM results;

-- Loads are listed beside named bookmarks. A range load tracks nothing.
SELECT FROM load_by_hand(), run('automatic');
SELECT FROM create_load('ranged', 'SELECT *, current_date AS day FROM orders',
                        window_column => 'day', lookback => '1 day');
INSERT INTO order_line VALUES (1, 1), (2, 2);
SELECT name, sources, advanced_at <= now() AS has_advanced, pending_changes, target
FROM bookmarks ORDER BY name;

SET client_min_messages = warning;
DROP SCHEMA by_hand CASCADE;
