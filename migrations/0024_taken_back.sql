ALTER TABLE assignments
    -- A borrowed unit was released by the agency that lent it, and not by this one.
    ADD taken_back boolean;
