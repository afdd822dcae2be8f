ALTER TABLE rules
    -- It last ran as a drill, so its cool-downs must not outlast that.
    ADD drill boolean NOT NULL DEFAULT false;
