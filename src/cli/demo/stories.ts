export interface Step {
  say: string;
  /** Commands as a user would type them, without the leading `rireki`. */
  run: string[];
}

export const STORIES: { title: string; steps: Step[] }[] = [
  {
    title: 'A bid that was overwritten',
    steps: [
      {
        say: "An advertiser raises max_cpc from 30 to 60, and the application overwrites the row. All we have is two of the table's exports.",
        run: [
          'load bids bids/2022-03-02.csv --key user_id --time updated_at --track max_cpc',
          'load bids bids/2022-03-04.csv',
        ],
      },
      { say: 'Both bids are kept, each with the period in which it was valid.', run: ['history bids --key 1'] },
      {
        say: 'Did the higher bid bring more clicks? Make up a click log of 3,570,000 rows, and ask.',
        run: [
          'sql --write - < clicks.sql',
          "rate table:clicks bids --time clicked_at --per hour --to '2022-03-07 18:00'",
        ],
      },
    ],
  },
  {
    title: 'A file that came late, and one that was wrong',
    steps: [
      {
        say: "A bank's end-of-day files for 1 and 3 April arrive. The file for the 2nd is missing.",
        run: ['load balances balances/eod_2024-04-01.csv balances/eod_2024-04-03.csv --key account'],
      },
      {
        say: "We file a report of each day's total, and give a name to what we know at this moment.",
        run: ['sql - < totals.sql', 'tag filed'],
      },
      {
        say: 'It turns up late. Then the file for the 3rd is sent again: 9,500 was a typo for 950.',
        run: ['load balances balances/late/eod_2024-04-02.csv', 'load balances balances/resent/eod_2024-04-03.csv'],
      },
      { say: 'The balance as we know it now:', run: ['history balances --key A-100'] },
      {
        say: 'And as we knew it then, when we filed the report:',
        run: ['history balances --key A-100 --known-at filed'],
      },
      {
        say: 'The report gives other totals today. Which files did that?',
        run: ['explain --since filed - < totals.sql'],
      },
    ],
  },
];

export const THINGS_TO_TRY = [
  'log',
  'restated balances --since filed',
  'history balances --beliefs',
  "sql 'select * from bids_history'",
];
