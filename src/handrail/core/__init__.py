"""Every decision, with no I/O, clock or randomness.

A run is one `Machine`. It is fed inputs, and gives back log entries and effects to carry out.
Inside, each lane is a generator that reads as a plain procedure: it yields an effect and is sent
the outcome. Nothing of this is stored. To resume or replay a run, feed its logged inputs again.

    machine   the inputs, the run's status, and the run from start to end
    flow      a lane: its steps in order, commits and routes
    lanes     fan-outs: admitting lanes, merging them and gating the merge
    agent_step, command_step, questions     one kind of step each
    evals     tool, policy and task evals, and the state that a step sets
    retries, budget, compensation           what their names say
    run, visit, kernel                      what lanes share; one pass through a step; scheduling
"""
