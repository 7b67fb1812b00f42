"""Made-up hotels, as inputs for routes and rosters."""

import random
from datetime import date, timedelta

MONDAY = date(2027, 3, 1)


def day(number):
    return (MONDAY + timedelta(number)).isoformat()


def housekeeping_day(rooms, seed=0, rooms_each=13):
    """Floors of 30 rooms. Two in five guests leave, some of them late, and a few rooms have priority."""
    chance = random.Random(seed)
    tasks = []
    for index in range(rooms):
        room = str(100 * (index // 30 + 1) + index % 30 + 1)
        task = {"id": room, "location": room, "minutes": chance.choice([15, 20, 25]), "load": 1}
        if chance.random() < 0.4:
            task |= {"minutes": chance.choice([30, 35, 45]), "load": 3, "latestStart": "15:00"}
            task["earliest"] = chance.choice(["08:00", "08:00", "09:00", "10:00", "11:00", "12:00"])
        tasks.append(task | {"priority": int(chance.random() < 0.05)})
    staff = [
        {
            "id": f"attendant {index}",
            "base": "Linen room",
            "shiftStart": "08:00",
            "shiftEnd": "16:30",
            "capacity": 14,
            "restockMinutes": 8,
            "breaks": [{"start": ["11:30", "12:00", "12:30"][index % 3], "minutes": 30}],
        }
        for index in range(max(1, rooms // rooms_each))
    ]
    return {"staff": staff, "tasks": tasks}


def front_desk(people, days, seed=0):
    chance = random.Random(seed)
    starts = {"early": "07:00", "late": "15:00", "night": "23:00"}
    staff = [
        {
            "id": f"clerk {index}",
            "minMinutes": days * 240,
            "maxMinutes": days * 330,
            "maxShifts": {"night": days // 5},
            "minConsecutive": 2,
            "maxConsecutive": 5,
            "minConsecutiveOff": 2,
            "maxWeekends": max(1, days // 14),
            "daysOff": [day(chance.randrange(days))],
        }
        for index in range(people)
    ]
    return {
        "startDate": day(0),
        "days": days,
        "minRestMinutes": 660,
        "shifts": [{"id": name, "start": start, "minutes": 480} for name, start in starts.items()],
        "staff": staff,
        "cover": [
            {"date": day(number), "shiftId": name, "required": max(1, round(people * share))}
            for number in range(days)
            for name, share in zip(starts, (0.25, 0.2, 0.1), strict=True)
        ],
        "requests": [
            {
                "staffId": person["id"],
                "date": day(number),
                "shiftId": chance.choice(list(starts)),
                "want": number % 2 == 0,
            }
            for person in staff
            for number in chance.sample(range(days), 3)
        ],
    }
