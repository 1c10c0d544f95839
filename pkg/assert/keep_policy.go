package assert

var keepPolicyCheck = definition{
	name:    keepPolicy,
	summary: "An object stayed because of its resource policy, or because it came from crds/.",
	doc: `Helm leaves an object that has the annotation "helm.sh/resource-policy", whatever its value. With "keep" it says so. With any other value, such as "delete" or an empty one, it keeps the object silently, which is the opposite of what the author meant.

Not a fault: "keep", and the CRDs from crds/, which Helm never deletes. They are notes, so that you see what stays.

To fix it, leave the annotation out altogether when the object should go.`,
	run: eachSurvivor(keepPolicy, func(v *view, s *survivor, f *fault) {
		f.static = true
		value, set := s.meta.Annotations[keepAnnotation]
		if !set || kept(s.object) || s.manifest.FromCRDs {
			f.Severity, f.Message = Note, "It stays by design: it has the keep policy or comes from crds/."
			f.remedy(edit{}, "Nothing, if that is meant.")
			return
		}
		f.Message = "Its " + keepAnnotation + " is not \"keep\", but any value makes Helm keep it, and silently."
		f.state("%s: %q", keepAnnotation, value)
		t := v.template(s.manifest)
		line := t.annotation(keepAnnotation)
		f.remedy(t.replace(line, line), "Leave the annotation out when it should go, or write \"keep\" when it should stay.")
	}),
}
