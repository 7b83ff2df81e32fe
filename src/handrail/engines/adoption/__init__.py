"""Going on with a run whose log today's core would not have written.

The old log's inputs are fed to today's core in their order, and what it decides is the new log.

    requests     what a core asks for, named so that two cores' requests can be paired
    old_log      what the old core asked for and was told, and how it judged each attempt
    conversions  outcomes that earlier releases stored in another form
    matching     the feeding itself
    switch       putting the new log in the old one's place

What was paid for must find a place: an agent's answer, a command step, a compensation, a person's
word. If it finds none, nothing is changed. All else, such as a gate or a diff, is taken from the
old log where the old core asked the same, and is otherwise carried out now.
"""
