select day, sum(balance) as total
from (values (date '2024-04-01'), (date '2024-04-02'), (date '2024-04-03')) as days (day)
join balances_history on valid_from <= day and day < valid_to
group by day
order by day
