"""Rules in Python, which deny a plan or warn of it. `docs/policy.md` is the guide."""

from landform.policy.rules import Deny, Rule, WholePlan, action_rule, plan_rule, rule, warn

__all__ = ["Deny", "Rule", "WholePlan", "action_rule", "plan_rule", "rule", "warn"]
