ALTER TABLE assignments
    ADD eta_source text,
    -- It is kept when the unit is offered the job again.
    ADD first_offered_at timestamptz,
    -- The offer has all its time to be answered, even if no consumer takes it.
    ADD waits boolean NOT NULL DEFAULT true,
    -- The ids of the incidents that the unit was taken from, and taken for.
    ADD diverted_from text COLLATE "C",
    ADD diverted_to text COLLATE "C",
    ADD transport_at timestamptz,
    -- A facility's id. It is no foreign key, so that the record outlasts the facility.
    ADD destination text COLLATE "C",
    ADD destination_due_at timestamptz,
    ADD destination_at timestamptz;

CREATE INDEX ON incidents (opened_at);

-- The diversions that are shown to an operator. They are not a column of `incidents`, because a
-- running dispatcher of an earlier release has prepared statements that select all of those.
CREATE TABLE suggested_diversions (
    incident bigint PRIMARY KEY REFERENCES incidents ON DELETE CASCADE,
    diversions json NOT NULL
);

CREATE TABLE facilities (
    id text COLLATE "C" PRIMARY KEY,
    name text,
    lat double precision NOT NULL CHECK (abs(lat) <= 90),
    lon double precision NOT NULL CHECK (abs(lon) <= 180),
    capabilities text[] NOT NULL,
    accepting boolean NOT NULL
);

-- A fix that was too far from the last to be believed, until another agrees with it.
ALTER TABLE positions
    ADD doubted_lat double precision,
    ADD doubted_lon double precision,
    ADD doubted_at timestamptz;

-- Whether two fixes are farther apart than `slack_m` and an airliner's 300 m/s can explain.
CREATE FUNCTION is_jump(
    lat_1 double precision, lon_1 double precision, at_1 timestamptz,
    lat_2 double precision, lon_2 double precision, at_2 timestamptz, slack_m double precision
) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN (abs(lat_2 - lat_1) + abs(lon_2 - lon_1)) * 111700 < slack_m THEN false
        ELSE 6371000 * acos(greatest(-1, least(1,
                 sind(lat_1) * sind(lat_2) + cosd(lat_1) * cosd(lat_2) * cosd(lon_2 - lon_1))))
             > slack_m + 300 * abs(date_part('epoch', at_2 - at_1)) END
$$;
