"""Leaving for Kedro: `convert --target kedro`. It writes text for Kedro, and never imports it."""
