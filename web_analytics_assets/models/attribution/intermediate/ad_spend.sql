/*
kind: seed
origin: ad_spend.csv
description: The rows of `ad_spend.csv`. Rows with the same key are summed.
grain: [event_date, source, campaign, currency, other_currencies]
columns:
  event_date: The day of the spend.
  source: As written, trimmed.
  campaign: As written, trimmed. Null if the row names none.
  currency: Its code, in upper case. Null if the file names none.
  other_currencies: >
    Where only a sign such as `$` names it, the other codes that have this sign, separated by
    spaces. If the reporting currency is among them, the amount is in that.
  spend: The amount, in that currency. Negative for a credit.
*/
