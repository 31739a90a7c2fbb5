"""Keep a model current without the old log: `python examples/daily_update.py`.

It trains on a simulated log until June, adds a day at a time, and writes music.relisten.
"""

from datetime import date, timedelta

import relisten as rl

log = rl.simulate(users=200, items=500, events=20_000)
june = date(2024, 6, 1)
rl.Recommender().fit(rl.filter_log(log, until=june)).save("music.relisten")

for day in (june + timedelta(days) for days in range(3)):
    model = rl.load("music.relisten")
    model.update(rl.filter_log(log, since=day, until=day + timedelta(1)))
    model.save("music.relisten")  # A running `relisten serve` switches to the new file.
    print(day, model.recommend(7, n=3, kind="all")["title"].to_list())
