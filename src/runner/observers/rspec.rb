# Loaded by flakedesk for one run of RSpec, whose JUnit report leaves out some faults beside a failed example.
# Each line that it writes is a clause that tells of one such fault.

runner_pid = Process.pid

at_exit do
  # A process that an example has forked runs this block too.
  next unless Process.pid == runner_pid

  world = RSpec.world
  # The report shows an example that ended its process as a pass.
  unfinished = world.all_examples.find { |example| example.execution_result.started_at && !example.execution_result.status }
  fault =
    if world.non_example_failure
      "RSpec had an error outside its examples, such as in an after(:all) hook"
    elsif unfinished
      "RSpec ended while #{unfinished.id} was running"
    elsif world.wants_to_quit
      "RSpec stopped before all its examples had run"
    end
  File.write(File.join(__dir__, ".checks"), "#{fault}\n", mode: "a") if fault
end
