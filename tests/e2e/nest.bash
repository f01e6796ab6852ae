# Whether `slipway nest` shows progress depends on how long it waits, so most tests leave that out.

drop_progress() {
	sed -E '/^slipway nest: ([0-9]+\/[0-9]+ done|[0-9]+ jobs? failed:|  )/d'
}

# without_progress COMMAND...
without_progress() {
	{
		"$@" 2>&1 >&4 4>&- | drop_progress >&2
		return "${PIPESTATUS[0]}"
	} 4>&1
}
