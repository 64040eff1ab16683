"""The enhancement slot: separate, remix, amplify."""
