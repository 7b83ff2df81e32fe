"""Every decision, with no I/O, clock or randomness. This is the theory of its operation.

A run is one `Machine`. It is fed inputs, and gives back log entries and effects to carry out.
Inside, each lane is a generator that reads as a plain procedure: it yields an effect and is sent
the outcome. None of this is stored. To resume or replay a run, feed its logged inputs again; so
whatever the core decides must follow from those inputs. A log that an older core wrote is adopted
by the engine, so there is no branch here for an earlier rule.


Run states
----------
The table is `phases.TRANSITIONS`. A run works until its steps end. If they did not succeed it
compensates, and then it has ended. A person's `retry` takes it round again.

While it works, the status that users see is derived from what it waits for (`Machine._status`).
Two things hold new work back without ending anything: a *block*, such as a spent budget or a
missing login, and a *suspension*, which is Ctrl-C. `resume` lifts both.


Checkpoints
-----------
A *lane* is one line of steps. The run itself is the root lane; a fan-out makes a lane for each
item, and `uses` makes one for the child contract. Each lane has a *checkpoint*: a git tree.
An attempt starts from the checkpoint and gives a *candidate*. Accepting the candidate moves the
checkpoint. Rolling back is simply not moving it, so there is never anything to undo.


Slots
-----
A fan-out runs `concurrency` lanes at once, and a running lane holds one of those *slots*. A lane
that waits for a person gives its slot up, or one question would stall the night's work. It takes
a slot again, ahead of lanes that have yet to start, once it has its reply. See `concurrency`.


Merge gates
-----------
Lanes start from one checkpoint and are gated apart, so two sound lanes can merge into a broken
tree. The merged tree is therefore a candidate too. It must pass the fan-out's own gates or, if it
has none, the command gates that each lane passed last. If `on_failure` sends a rejected merge to
a later step to be mended, the checkpoint does move, but the lane now owes those gates, and cannot
succeed until it passes them. See `lanes.merges`.

A gate with `always` is owed in the same way, by whichever lane delivers the result. So is a
person's word on a doubt. See `ledger` and `obligations`.


Rewinds
-------
A step with `compensate` did something outside the repository. Once that has been undone, the step
is no longer done, and neither is any later step that may have relied on it. So `retry` must go
back further than the step that failed. A `RewindPoint` is a copy of a lane as it was at a step's
start. Rewinding puts the copy back, and reopens each fan-out above that lane, whose other lanes
keep their work. The same means reopens the dead lanes of a run that succeeded. See `rewinds`.


Where things are
----------------
    machine, phases         the inputs, the run's status, and the run from start to end
    flow, routes            a lane's steps in order, each as a transaction; the way out of each
    steps/, lanes/          each kind of step, and the parts of an agent's; fan-outs and `uses`
    gates/                  what a candidate must pass
    commits, ledger, obligations      accepting a candidate, and what a lane still owes
    run, lane, visit, kernel          what lanes share; one lane; one pass at a step; scheduling
"""
