package enforce

// This file has all that Options.AuditOnly changes. Nothing else reads that option.

import (
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/policy"
)

// authorizers are one policy. They are the same unless the session is audit-only.
type authorizers struct{ whole, binding *authz.Authorizer }

// Authorizer decides by the whole policy.
func (e *Enforcer) Authorizer() *authz.Authorizer { return e.authorizers.Load().whole }

// Binding decides by the part of the policy that is never waived.
func (e *Enforcer) Binding() *authz.Authorizer { return e.authorizers.Load().binding }

// BindingPart gives the part of a pipeline that is never waived.
func (e *Enforcer) BindingPart(pipeline *guard.Pipeline) *guard.Pipeline {
	if e.options.AuditOnly {
		return pipeline.Essential()
	}
	return pipeline
}

func (e *Enforcer) newAuthorizers(pipeline *guard.Pipeline) *authorizers {
	whole := authz.Authorizer{Pipeline: pipeline, Tree: e.tree, Copies: e.options.Copies, IsOverCopies: e.role == privateCopies}
	whole.Disposables = e.disposables()
	if !e.options.AuditOnly {
		return &authorizers{whole: &whole, binding: &whole}
	}
	binding := whole
	binding.Pipeline = e.BindingPart(pipeline)
	whole.IsExhaustive = true
	return &authorizers{whole: &whole, binding: &binding}
}

// waive lets a refused operation go ahead in an audit-only session, unless the binding part refuses it too.
func (e *Enforcer) waive(op *authz.Op, d authz.Decision) authz.Decision {
	nameIsTaken := op.Kind == authz.Create && d.IsRedirect()
	if !e.options.AuditOnly || d.Allowed() || nameIsTaken {
		return d
	}
	if binding := e.Binding().DecideByPath(op); !binding.Allowed() {
		return binding
	}
	return e.waiveAny(e.Authorizer().WithAlternative(d))
}

// waiveAny is waive for a decision in which the binding part has no say: on a transfer, a connection or a loss of history.
func (e *Enforcer) waiveAny(d authz.Decision) authz.Decision {
	d.IsWaived = e.options.AuditOnly && !d.Allowed()
	return d
}

// waiveCall is waive for a tool call.
func (e *Enforcer) waiveCall(record audit.Record, decide func(*authz.Authorizer) audit.Record) audit.Record {
	if !e.options.AuditOnly || !record.Refused() {
		return record
	}
	if binding := decide(e.Binding()); binding.Refused() {
		return binding
	}
	record.Enforced = new(false)
	return record
}

// commitEvents counts events. An audit-only session counts them even past their budget.
func (e *Enforcer) commitEvents(events []*guard.Event) policy.Decision {
	return e.Authorizer().Pipeline.Commit(e.options.AuditOnly, events...)
}

// mayRollBack reports whether a write can be refused after it has been made.
func (e *Enforcer) mayRollBack() bool { return !e.options.AuditOnly }

// checksFirstEdit reports whether a file that was opened to append has its first edit decided, even if it was granted edits.
func (e *Enforcer) checksFirstEdit() bool {
	return e.options.AuditOnly || e.Authorizer().Pipeline.Reviews()
}

// addFactsForLearning makes an audit-only record say all that was done, whichever check was decided. A policy is learned from it.
func (e *Enforcer) addFactsForLearning(record *audit.Record, op *authz.Op) {
	if !e.options.AuditOnly {
		return
	}
	record.Flags = op.Flags()
	if len(op.Moves) > 0 {
		e.setBothPaths(record, &op.Moves[0])
	}
}
