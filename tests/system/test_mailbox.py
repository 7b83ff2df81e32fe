import threading

from handrail.system.mailbox import Mailbox


def test_a_timeout_too_short_to_wait_for_still_ends_the_wait():
    mailbox = Mailbox()
    for number in range(2_000):
        mailbox.put(number)
        assert list(mailbox.take(0)) == [number]
        assert list(mailbox.take(1e-6)) == []


def test_the_reader_is_woken_for_every_item_of_every_thread():
    mailbox, taken = Mailbox(), []

    def send(sender):
        for number in range(5_000):
            mailbox.put((sender, number))

    threads = [threading.Thread(target=send, args=[sender]) for sender in range(4)]
    for thread in threads:
        thread.start()
    while len(taken) < 20_000:
        taken += mailbox.take(threading.TIMEOUT_MAX)
    for sender, thread in enumerate(threads):
        thread.join()
        assert [number for who, number in taken if who == sender] == list(range(5_000))
