"""The statistics of censored times, on which the time-to-event outcome is built."""
