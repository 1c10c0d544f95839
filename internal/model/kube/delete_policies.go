package kube

// The delete policies that a hook can have.
const (
	// BeforeHookCreation deletes the object from the hook's last run before it is created again. It is the default.
	BeforeHookCreation = "before-hook-creation"
	// HookSucceeded deletes the object once all hooks of its event have succeeded.
	HookSucceeded = "hook-succeeded"
	// HookFailed deletes the object if the hook fails.
	HookFailed = "hook-failed"
)
